package engine

import (
	"context"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func (v *visit) prepareStep(step *workflow.Step) (job, error) {
	dir, err := v.frame.directory(step.Dir)
	if err != nil {
		return job{}, err
	}
	template := step.Command
	verbatim := false
	if step.ScriptFile.IsSet() {
		template, verbatim, err = v.readOwnFile(step.ScriptFile)
		if err != nil {
			return job{}, err
		}
	}
	if err := v.frame.checkVariables(template); err != nil {
		return job{}, err
	}
	script, err := v.exec.engine.Evaluator.Script(template, dir, &v.frame.scope)
	if err != nil && domain.KindOf(err) == domain.Refused {
		return precomputedJob(run.Failure(err)), nil
	} else if err != nil {
		return job{}, err
	}
	if step.StopsAtFailure {
		script.Code = v.exec.engine.Evaluator.StopAtFailure(script.Code)
	}
	work := job{detail: strings.TrimSpace(script.Shown), dir: dir}
	if step.ScriptFile.IsSet() {
		script.File = template.Pos.File
		script.Verbatim = verbatim && script.Code == template.Source
		work.review = "# " + script.File + "\n" + work.detail
		work.detail = script.File
	}
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		command := run.Command{Script: script, Dir: dir, Env: v.frame.commandEnv(), OwnsTimeout: v.expiry != nil}
		if v.printsSecret() {
			return v.exec.commands.runSecretCommand(ctx, command), nil
		}
		return v.exec.commands.runCommand(ctx, command, &liveOutput{recorder: v.exec.recorder, tap: v.exec.options.Tap, path: path}), nil
	}
	return work, nil
}

// readOwnFile is readTemplate for the file that the visit is to run, whose version it notes for a later reload.
func (v *visit) readOwnFile(name domain.Text) (text domain.Text, verbatim bool, err error) {
	text, verbatim, err = v.frame.readTemplate(name)
	if err == nil {
		v.file = &run.FileVersion{Path: text.Pos.File, Digest: digest(text.Source)}
	}
	return text, verbatim, err
}
