package engine

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func (v *visit) prepareStep(step *workflow.Step) (job, error) {
	dir, err := v.directory(step.Dir)
	if err != nil {
		return job{}, err
	}
	template, verbatim := step.Command, false
	if step.ScriptFile.IsSet() {
		if template, verbatim, err = v.readOwnFile(step.ScriptFile); err != nil {
			return job{}, err
		}
	}
	if err := v.checkVariables(template); err != nil {
		return job{}, err
	}
	script, err := v.Evaluator.Script(template, dir, &v.scope)
	if err != nil && domain.KindOf(err) == domain.Refused {
		return fixedJob(run.Failure(err)), nil
	} else if err != nil {
		return job{}, err
	}
	work := job{detail: strings.TrimSpace(script.Shown), dir: dir}
	if step.ScriptFile.IsSet() {
		script.File = template.Pos.File
		script.Verbatim = verbatim && script.Code == template.Source
		work.review = "# " + script.File + "\n" + work.detail
		work.detail = script.File
	}
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		command := run.Command{Script: script, Dir: dir, Env: v.exported, OwnsTimeout: v.expiry != nil}
		if v.printsSecret() {
			return v.runSecretCommand(ctx, command), nil
		}
		return v.runCommand(ctx, command, &liveOutput{run: v.execution, path: path}), nil
	}
	return work, nil
}

// directory returns the absolute directory that a dir key names.
func (f *frame) directory(template domain.Text) (string, error) {
	base := f.scope.Workflow.Source.Dir
	if !template.IsSet() {
		return base, nil
	}
	dir, err := f.Evaluator.Text(template, &f.scope)
	dir = strings.TrimRight(dir, "\n")
	if rest, ok := strings.CutPrefix(dir, "~/"); ok && strings.HasPrefix(template.Source, "~/") {
		return filepath.Join(f.scope.Env["HOME"], rest), err
	}
	if filepath.IsAbs(dir) {
		return dir, err
	}
	return filepath.Join(base, dir), err
}

// readTemplate reads the script or prompt file that a template names.
func (f *frame) readTemplate(name domain.Text) (text domain.Text, verbatim bool, err error) {
	path, err := f.Evaluator.Text(name, &f.scope)
	if err != nil {
		return text, false, err
	}
	if text, verbatim, err = f.files.Template(strings.TrimRight(path, "\n")); err != nil {
		err = domain.Errorf(domain.KindOf(err), "%s: %v", name.Pos, err)
	}
	return text, verbatim, err
}

// readOwnFile is readTemplate for the file that the visit is to run, whose version it notes for a later reload.
func (v *visit) readOwnFile(name domain.Text) (text domain.Text, verbatim bool, err error) {
	text, verbatim, err = v.readTemplate(name)
	if err == nil {
		v.file = &run.FileVersion{Path: text.Pos.File, Digest: digest(text.Source)}
	}
	return text, verbatim, err
}

// runCommand runs a command and collects its output. live is nil for a command that is not watched.
func (r *execution) runCommand(ctx context.Context, command run.Command, live *liveOutput) *run.Result {
	return r.captureCommand(ctx, command, live, false)
}

// runSecretCommand runs a command whose output is a secret. Nobody watches it, since it cannot be masked until it is whole.
func (r *execution) runSecretCommand(ctx context.Context, command run.Command) *run.Result {
	return r.captureCommand(ctx, command, nil, true)
}

func (r *execution) captureCommand(ctx context.Context, command run.Command, live *liveOutput, isSecret bool) *run.Result {
	if ctx.Err() != nil {
		result := run.Failure(context.Cause(ctx))
		result.ExitCode = cutShort
		return result
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	quota := &outputQuota{left: maxStepOutput, stop: stop}
	stdout, stderr := capture{run: r, live: live, quota: quota}, capture{run: r, live: live, quota: quota, stderr: true}
	if isSecret {
		stdout.secret, stdout.quota = true, &outputQuota{left: maxInline, stop: stop}
	}
	code, err := r.Shell.Run(ctx, command, &stdout, &stderr)
	result := &run.Result{Status: run.Completed, ExitCode: code, Output: stdout.close(), Stderr: stderr.close()}
	live.close()
	switch {
	case isSecret && stdout.quota.exceeded():
		result.Status, result.ExitCode, result.Output = run.Failed, cutShort, run.Stream{}
		result.Error = domain.Errorf(domain.ExecutionFailed, "printed more than %d KiB, the limit for output that goes to a secret input; write it to a file and pass the path", maxInline>>10)
	case err != nil:
		result.Status, result.Error = run.Failed, domain.Classify(err, domain.ExecutionFailed)
	case quota.exceeded():
		result.Status, result.ExitCode, result.Error = run.Failed, cutShort, tooMuchOutput()
	case code != 0:
		reason := "exit code " + strconv.Itoa(code)
		if code < 0 {
			reason = "killed by a signal"
		}
		if command.FailureHint != "" {
			reason += "; " + command.FailureHint
		}
		result.Status, result.Error = run.Failed, domain.Errorf(domain.ExecutionFailed, "%s", reason)
	}
	return result
}
