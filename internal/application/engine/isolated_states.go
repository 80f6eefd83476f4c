package engine

import (
	"context"
	"time"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// This file joins the isolator to the three kinds of work: a visit, a branch and an iteration.

// performIsolated is perform for a state that has a worktree of its own.
func (v *visit) performIsolated(ctx context.Context, f *frame, timeout time.Duration) error {
	isolator := v.newIsolator(v.path)
	if isolator == nil {
		return v.perform(ctx, f, timeout)
	}
	outer := v.frame
	inner := *outer
	v.frame = &inner
	defer func() { v.frame = outer }()
	name := v.state.Name
	inner.visits[name]-- // Each round is a visit, and counts itself.
	end, err := isolator.run(ctx, &inner, name, func(ctx context.Context) (bool, error) {
		inner.visits[name]++
		v.path = inner.path.Child(name, inner.visits[name])
		v.prepared = nil // An approval has prepared the job for the user's tree.
		err := v.perform(ctx, &inner, timeout)
		return err == nil && v.result.Succeeded(), err
	})
	if err != nil {
		return err
	}
	v.takeWorktreeResult(end)
	f.record(v)
	return nil
}

// takeWorktreeResult adds what became of the visit's work to its result.
func (v *visit) takeWorktreeResult(end *run.Result) {
	result := run.Result{Status: run.Completed}
	if v.result != nil {
		result = *v.result
	}
	result.Branch = end.Branch
	result.Changes = end.Changes
	if !end.Succeeded() && result.Succeeded() {
		result.Status = run.Failed
		result.Error = end.Error
		result.Causes = end.Causes
		result.Culprit = end.Culprit
		v.exit = nil
	}
	v.result = &result
}

// visitBranch visits a branch of a parallel state, in a worktree unless isolator is nil.
func (f *frame) visitBranch(ctx context.Context, state *workflow.State, isolator *isolator) (v *visit, err error) {
	work := func(ctx context.Context) (bool, error) {
		v, err = f.visit(ctx, state)
		if err != nil {
			return false, err
		}
		if v.mayRouteToFailure() {
			v.failIfRoutedToFailure(ctx)
		}
		return v.result.Status == run.Completed, nil
	}
	if isolator == nil {
		_, err = work(ctx)
		return v, err
	}
	end, err := isolator.run(ctx, f, state.Name, work)
	if err != nil {
		return nil, err
	}
	if v == nil {
		v = &visit{exec: f.exec, frame: f, state: state, path: f.path.Child(state.Name, 1)}
	}
	v.takeWorktreeResult(end)
	f.record(v)
	return v, nil
}

// runIsolatedBody is runBody, in a worktree if the loop gives one to each iteration.
func (l *loopRun) runIsolatedBody(ctx context.Context, it *iteration) (end *run.Result, err error) {
	if l.isolator == nil {
		return l.runBody(ctx, it)
	}
	it.worktree, err = l.isolator.run(ctx, it.frame, l.loop.Body[0].Source, func(ctx context.Context) (_ bool, err error) {
		it.lastRun, it.exit = nil, nil
		end, err = l.runBody(ctx, it)
		// A failure that the loop tolerates is not merged either.
		return err == nil && (end == nil || end.Succeeded()) && it.lastRun != nil && it.lastRun.Succeeded(), err
	})
	if err != nil {
		return nil, err
	}
	if it.worktree.Succeeded() || end != nil && !end.Succeeded() {
		return end, nil
	}
	it.exit = nil
	return &run.Result{Status: run.Failed, Error: it.worktree.Error, Culprit: it.worktree.Culprit, Causes: it.worktree.Causes}, nil
}
