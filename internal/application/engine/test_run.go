package engine

import (
	"cmp"
	"context"

	"awf/internal/domain/run"
)

// Test takes part in a run that tests a workflow. Such a run has no worktrees, and runs its branches and iterations
// one at a time, so that their order is always the same.
type Test interface {
	// BeforeStep is told of each step that is about to be carried out, with its command or prompt. It returns the
	// context in which the step calls the ports, and a result if the step is not to be carried out at all.
	BeforeStep(ctx context.Context, path run.Path, text string) (context.Context, *run.Result)
	// AfterStep may change the step's result before it is recorded.
	AfterStep(path run.Path, result *run.Result)
}

// carryOut runs a job, as far as the run's test lets it.
func (e *effects) carryOut(ctx context.Context, path run.Path, work job) (result *run.Result, err error) {
	if e.test == nil || work.precomputed {
		return work.do(ctx, path)
	}
	ctx, result = e.test.BeforeStep(ctx, path, cmp.Or(work.review, work.detail))
	if result == nil {
		result, err = work.do(ctx, path)
	}
	if result != nil {
		e.test.AfterStep(path, result)
	}
	return result, err
}

// concurrency returns how many branches or iterations may run at once, of those that the workflow allows.
func (o Options) concurrency(allowed int) int {
	if o.Test != nil {
		return 1
	}
	return allowed
}
