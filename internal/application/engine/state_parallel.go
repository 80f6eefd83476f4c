package engine

import (
	"context"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func (v *visit) prepareParallel(parallel *workflow.Parallel) job {
	return job{detail: joinNames(parallel.Branches), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		return v.frame.runParallel(ctx, parallel, path, v.newIsolator(path))
	}}
}

// runParallel runs each branch with results of its own, and adds those to the frame's once all have returned.
func (f *frame) runParallel(ctx context.Context, parallel *workflow.Parallel, path run.Path, isolator *isolator) (*run.Result, error) {
	names := parallel.Branches
	branchStates := make([]*run.States, len(names))
	for i := range names {
		branchStates[i] = f.scope.States.Branch()
	}
	finished := make([]bool, len(names))
	branches := fanOut{jobs: len(names), limit: f.exec.options.concurrency(parallel.MaxConcurrent), strategy: parallel.Strategy, guard: f.exec.recorder.guard}
	result, err := branches.run(ctx, func(ctx context.Context, i int) (*run.Result, error) {
		branch := f.enter(path)
		branch.scope.States = branchStates[i]
		branch.concurrent = true
		result, err := branch.runBranch(ctx, f.scope.Workflow.States[names[i].Source], isolator)
		finished[i] = err == nil
		return result, err
	})
	for i, name := range names {
		f.scope.States.Merge(branchStates[i])
		if !finished[i] {
			reason := domain.Classify(errOutcomeDecided, domain.ExecutionFailed)
			f.scope.States.Set(name.Source, &run.Result{Status: run.Failed, ExitCode: exitInterrupted, Error: reason})
		}
	}
	return result, err
}

// runBranch visits a branch's state, and returns its result as a fanOutJob does.
func (f *frame) runBranch(ctx context.Context, state *workflow.State, isolator *isolator) (*run.Result, error) {
	v, err := f.visitBranch(ctx, state, isolator)
	if err != nil {
		return nil, err
	}
	if v.result.Succeeded() {
		return v.result, nil
	}
	if f.scope.Workflow.HasSteps && !v.failedHard() {
		return &run.Result{Status: run.Completed}, nil
	}
	return failedInside(v), nil
}

// failIfRoutedToFailure fails a branch with the message of the failure to which it routes. Its other routes do not count.
func (v *visit) failIfRoutedToFailure(ctx context.Context) {
	next, err := v.route(ctx)
	if err != nil {
		return // The parallel state has ended, so the route no longer matters.
	}
	if end := v.failureAt(next); end != nil {
		failed := *v.result
		failed.Status = run.Failed
		failed.Error = end.failure
		failed.Causes = end.retry
		v.result = &failed
		v.frame.record(v)
	}
}

// mayRouteToFailure reports whether the visit succeeded, and yet has a route that may call that a failure.
func (v *visit) mayRouteToFailure() bool {
	fails := func(name domain.Text) bool { return v.frame.scope.Workflow.States[name.Source].IsFailureTerminal() }
	return v.result.Succeeded() && slices.ContainsFunc(v.state.SuccessRoutes(), fails)
}
