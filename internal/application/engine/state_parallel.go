package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// errRaceOver ends the branches whose results no longer matter.
var errRaceOver = errors.New("another branch has decided the outcome")

// branch is one state of a parallel state, with a scope of its own.
type branch struct {
	frame *frame
	state *workflow.State
	// visit is nil if the branch did not finish.
	visit *visit
	err   error
}

func (v *visit) prepareParallel(parallel *workflow.Parallel) job {
	return job{detail: joinNames(parallel.Branches), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		branches := make([]*branch, len(parallel.Branches))
		for i, name := range parallel.Branches {
			inner := v.enter(path)
			inner.scope.States, inner.concurrent = v.scope.States.Branch(), true
			branches[i] = &branch{frame: inner, state: v.scope.Workflow.States[name.Source]}
		}
		v.race(ctx, parallel, branches)
		for _, b := range branches {
			v.scope.States.Merge(b.frame.scope.States)
			if b.visit == nil {
				v.scope.States.Set(b.state.Name, &run.Result{Status: run.Failed, ExitCode: cutShort, Error: domain.Classify(errRaceOver, domain.ExecutionFailed)})
			}
		}
		return judge(parallel.Strategy, branches)
	}}
}

// race runs the branches, and ends the others as soon as one decides the outcome.
// A branch that starts after that still looks up what earlier lives recorded.
func (v *visit) race(ctx context.Context, parallel *workflow.Parallel, branches []*branch) {
	ctx, decided := context.WithCancelCause(ctx)
	defer decided(nil)
	slots := make(chan struct{}, cmp.Or(parallel.MaxConcurrent, len(branches)))
	var running sync.WaitGroup
	for _, b := range branches {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			b.err = context.Canceled // It stays so after a panic.
			v.guard(func() { b.visit, b.err = b.run(ctx) })
			if b.err != nil {
				b.visit = nil
			} else if endsRace(parallel.Strategy, b.visit.result) {
				decided(errRaceOver)
			}
		})
	}
	running.Wait()
}

// run visits the branch's state. Of its routes only those to a failure count: they fail the branch with that message.
func (b *branch) run(ctx context.Context) (*visit, error) {
	v, err := b.frame.visit(ctx, b.state)
	if err != nil || !v.mayRouteToFailure() {
		return v, err
	}
	next, err := v.route(ctx)
	if err != nil {
		return v, nil // The parallel state has ended, so the route no longer matters.
	}
	if end := v.failureAt(next); end != nil {
		failed := *v.result
		failed.Status, failed.Error, failed.Causes = run.Failed, end.failure, end.retry
		v.result = &failed
		b.frame.record(v)
	}
	return v, nil
}

// mayRouteToFailure reports whether the visit succeeded, and yet has a route that may call that a failure.
func (v *visit) mayRouteToFailure() bool {
	fails := func(name domain.Text) bool { return v.scope.Workflow.States[name.Source].IsFailureTerminal() }
	return v.result.Succeeded() && slices.ContainsFunc(v.state.SuccessRoutes(), fails)
}

// endsRace reports whether one branch's result decides the outcome.
func endsRace(strategy workflow.Strategy, result *run.Result) bool {
	switch strategy {
	case workflow.AnySucceed:
		return result.Succeeded() || result.Fatal
	case workflow.BestEffort:
		return result.Fatal
	}
	return !result.Succeeded()
}

// judge gives the outcome of a race, which depends on the branches' results and not on their timing.
func judge(strategy workflow.Strategy, branches []*branch) (*run.Result, error) {
	var failed []*visit
	var unfinished error
	succeeded := false
	for _, b := range branches {
		switch {
		case b.visit == nil:
			// The first error counts, but a cancel outweighs a question.
			if unfinished == nil || isParked(unfinished) && !isParked(b.err) {
				unfinished = b.err
			}
		case b.visit.result.Fatal:
			failed = slices.Insert(failed, 0, b.visit)
		case !b.visit.result.Succeeded():
			failed = append(failed, b.visit)
		default:
			succeeded = true
		}
	}
	switch {
	case len(failed) > 0 && endsRace(strategy, failed[0].result):
		return failedInside(failed...), nil
	case strategy == workflow.AnySucceed && succeeded:
		return &run.Result{Status: run.Completed}, nil
	case unfinished != nil:
		return nil, unfinished
	case strategy == workflow.AnySucceed && len(failed) > 0:
		return failedInside(failed...), nil
	case len(failed) > 0:
		// If a transition ends the run for the failures that best_effort let pass, they alone are retried.
		return &run.Result{Status: run.Completed, Causes: failedInside(failed...).Causes}, nil
	}
	return &run.Result{Status: run.Completed}, nil
}
