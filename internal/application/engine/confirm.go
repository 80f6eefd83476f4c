package engine

import (
	"cmp"
	"context"
	"strings"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// confirm asks the questions that come before a state. It returns a result if the state is not to run.
func (v *visit) confirm(ctx context.Context) (*run.Result, error) {
	overLimit := v.checkVisits()
	if first := v.exec.history.Result(v.path); first != nil {
		if v.wasRejected(approvePart) || v.wasDistrusted() || first.Status == run.Skipped || replay.IsVisitLimit(v.path, first) {
			return first, nil
		}
	} else if overLimit != nil {
		return v.recordWithoutRunningAs(ctx, overLimit, "")
	}
	if mocked := v.frame.mocked(v.state.Name); mocked != nil {
		return v.recordWithoutRunningAs(ctx, mocked, "mocked")
	}
	if result, err := v.checkCondition(ctx); result != nil || err != nil {
		return result, err
	}
	if result, err := v.askToRun(ctx); result != nil || err != nil {
		return result, err
	}
	return v.askForTrust(ctx)
}

// wasRejected reports whether an earlier execution got a no to one of the visit's questions.
func (v *visit) wasRejected(part string) bool {
	answer := v.exec.history.Answer(v.path.Part(part))
	return answer != nil && !answer.Allowed
}

// askToRun asks the state's breakpoint and its approval. It returns a result if the state is not to run.
func (v *visit) askToRun(ctx context.Context) (*run.Result, error) {
	stops := v.exec.asker.stopsAt(v.state.Name)
	if !stops && !v.state.Approve.IsSet() {
		return nil, nil
	}
	if v.hasFinalResult() || ctx.Err() != nil || v.job().precomputed {
		return nil, nil // Nothing will run, so there is nothing to ask about.
	}
	if stops {
		if result, err := v.breakpoint(ctx); result != nil || err != nil {
			return result, err
		}
	}
	if !v.state.Approve.IsSet() {
		return nil, nil
	}
	return v.approval(ctx)
}

func (v *visit) approval(ctx context.Context) (*run.Result, error) {
	title, err := v.frame.text(v.state.Approve)
	if err != nil {
		return v.recordWithoutRunning(ctx, fatal(err))
	}
	question := v.question(run.ApprovalQuestion, approvePart, strings.TrimSpace(title), yesOrNo("Approve", "Reject"))
	answer, err := v.exec.asker.ask(ctx, question, nil)
	if err != nil || answer.Allowed {
		return nil, err
	}
	return v.recordWithoutRunning(ctx, run.Failure(domain.Errorf(domain.Denied, "it was not approved")))
}

func (v *visit) breakpoint(ctx context.Context) (*run.Result, error) {
	question := v.question(run.BreakpointQuestion, breakpointPart, "Run "+workflow.WrittenName(v.state.Name)+"?", []run.Option{
		{ID: runOption, Label: "Run", Kind: run.AllowOnce},
		{ID: continueOption, Label: "Run to the end", Kind: run.AllowAlways},
		{ID: skipOption, Label: "Skip", Kind: run.RejectOnce},
		{ID: stopOption, Label: "Stop", Kind: run.RejectAlways},
	})
	answer, err := v.exec.asker.ask(ctx, question, nil)
	switch {
	case err != nil:
		return nil, err
	case answer.Text == skipOption:
		return v.recordWithoutRunning(ctx, &run.Result{Status: run.Skipped})
	case !answer.Allowed:
		v.exec.recorder.stop(context.Canceled)
		return nil, context.Canceled
	case answer.Text == continueOption:
		v.exec.asker.stepping.Store(false)
	}
	return nil, nil
}

// recordWithoutRunning records a result for a state that did not run.
func (v *visit) recordWithoutRunning(ctx context.Context, result *run.Result) (*run.Result, error) {
	return v.recordWithoutRunningAs(ctx, result, v.job().detail)
}

// recordWithoutRunningAs is recordWithoutRunning for a state that must not be interpolated. The step is shown as detail.
func (v *visit) recordWithoutRunningAs(ctx context.Context, result *run.Result, detail string) (*run.Result, error) {
	work := precomputedJob(result)
	work.detail = detail
	return v.exec.effects.perform(ctx, v.path, v.frame.stepInfo(v.state.Name, v.state.Type), nil, func() job { return work })
}

// question returns a question about running this visit as it is prepared.
func (v *visit) question(kind run.QuestionKind, part, title string, options []run.Option) *run.Question {
	work := v.job()
	review := cmp.Or(work.review, work.detail)
	if variables := v.frame.variables(); len(variables) > 0 {
		review = "# with " + strings.Join(variables, "\n# with ") + "\n" + review
	}
	if work.dir != "" && work.dir != v.frame.scope.Workflow.Source.Dir {
		review = "# in " + work.dir + "\n" + review
	}
	return &run.Question{
		Kind: kind, Path: v.path.Part(part), State: v.state.Name, Dir: work.dir, Options: options,
		Title:  v.frame.titleWithItem(v.exec.secrets.head(title, maxDetail)),
		Detail: display.Literal(v.exec.secrets.head(review, maxReview)), Digest: digest(v.exec.secrets.mask()(title + "\x00" + review)),
	}
}
