package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// admit asks the questions that come before a state. It returns a result if the state is not to run.
func (v *visit) admit(ctx context.Context) (*run.Result, error) {
	overLimit := v.checkVisits()
	if first := v.past.result(v.path); first != nil {
		if v.wasRejected("approve") || v.wasRejected(trustPart) || first.Status == run.Skipped || isVisitLimit(v.path, first) {
			return first, nil
		}
	} else if overLimit != nil {
		return v.concludeAs(ctx, overLimit, "")
	}
	if mocked := v.mocked(v.state.Name); mocked != nil {
		return v.concludeAs(ctx, mocked, "mocked")
	}
	if result, err := v.askToRun(ctx); result != nil || err != nil {
		return result, err
	}
	return v.askForTrust(ctx)
}

// wasRejected reports whether an earlier life got a no to one of the visit's questions.
func (v *visit) wasRejected(part string) bool {
	answer := v.past.answer(v.path.Part(part))
	return answer != nil && !answer.Allowed
}

// askToRun asks the state's breakpoint and its approval. It returns a result if the state is not to run.
func (v *visit) askToRun(ctx context.Context) (*run.Result, error) {
	stops := v.stopsAt(v.state.Name)
	if !stops && !v.state.Approve.IsSet() {
		return nil, nil
	}
	if v.settled() || ctx.Err() != nil || v.job().fixed {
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

// stopsAt reports whether the user is asked before each visit to a state.
func (r *execution) stopsAt(state string) bool {
	return r.stepping.Load() && (len(r.options.Breakpoints) == 0 || slices.Contains(r.options.Breakpoints, state))
}

func (v *visit) approval(ctx context.Context) (*run.Result, error) {
	title, err := v.Evaluator.Text(v.state.Approve, &v.scope)
	if err != nil {
		return v.conclude(ctx, fatal(err))
	}
	answer, err := v.ask(ctx, v.question(run.ApprovalQuestion, "approve", strings.TrimSpace(title), []run.Option{
		{ID: approveOption, Label: "Approve", Kind: run.AllowOnce},
		{ID: rejectOption, Label: "Reject", Kind: run.RejectOnce},
	}), nil)
	if err != nil || answer.Allowed {
		return nil, err
	}
	return v.conclude(ctx, run.Failure(domain.Errorf(domain.Denied, "it was not approved")))
}

func (v *visit) breakpoint(ctx context.Context) (*run.Result, error) {
	answer, err := v.ask(ctx, v.question(run.BreakpointQuestion, "breakpoint", "Run "+v.state.Name+"?", []run.Option{
		{ID: runOption, Label: "Run", Kind: run.AllowOnce},
		{ID: continueOption, Label: "Run to the end", Kind: run.AllowAlways},
		{ID: skipOption, Label: "Skip", Kind: run.RejectOnce},
		{ID: stopOption, Label: "Stop", Kind: run.RejectAlways},
	}), nil)
	switch {
	case err != nil:
		return nil, err
	case answer.Text == skipOption:
		return v.conclude(ctx, &run.Result{Status: run.Skipped})
	case !answer.Allowed:
		v.stop(context.Canceled)
		return nil, context.Canceled
	case answer.Text == continueOption:
		v.stepping.Store(false)
	}
	return nil, nil
}

// conclude records a result for a state that did not run.
func (v *visit) conclude(ctx context.Context, result *run.Result) (*run.Result, error) {
	return v.concludeAs(ctx, result, v.job().detail)
}

// concludeAs is conclude without interpolating the state, which is shown as detail.
func (v *visit) concludeAs(ctx context.Context, result *run.Result, detail string) (*run.Result, error) {
	work := fixedJob(result)
	work.detail = detail
	return v.perform(ctx, v.path, v.stepInfo(v.state.Name, v.state.Type), nil, func() job { return work })
}

// question returns a question about running this visit as it is prepared.
func (v *visit) question(kind run.QuestionKind, part, title string, options []run.Option) *run.Question {
	work := v.job()
	review := cmp.Or(work.review, work.detail)
	if work.dir != "" && work.dir != v.scope.Workflow.Source.Dir {
		review = "# in " + work.dir + "\n" + review
	}
	return &run.Question{
		Kind: kind, Path: v.path.Part(part), State: v.state.Name, Title: v.head(title, maxDetail), Dir: work.dir, Options: options,
		Detail: display.Literal(v.head(review, maxReview)), Digest: digest(v.mask()(title + "\x00" + review)),
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
