package engine

import (
	"context"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// iteration is one pass through a loop's body.
type iteration struct {
	frame *frame
	// index is its place in the loop, counted from 0.
	index int
	// lastRun is the result of its latest state that was not skipped, or nil.
	lastRun *run.Result
	// exit is set if one of its states routed out of the loop.
	exit *route
	// worktree says what became of the work in its worktree, or is nil.
	worktree *run.Result
}

func (l *loopRun) newIteration(index int) *iteration {
	inner := l.frame.enter(l.iterationPath(index))
	inner.scope.Loop = &run.LoopScope{Index: index, Length: -1, Parent: l.frame.scope.Loop}
	if l.results != nil {
		inner.scope.Loop.Item = l.items[index]
		inner.scope.Loop.Length = len(l.results.list)
	}
	if l.isIndependent() {
		inner.scope.States = l.frame.scope.States.Branch()
	}
	if l.loop.IsConcurrent() {
		inner.concurrent = true
		inner.item = l.exec.secrets.head(domain.Format(l.items[index]), maxShownItem)
	}
	inner.mayFail = inner.mayFail || l.loop.ToleratesFailure()
	return &iteration{frame: inner, index: index}
}

// runIteration runs the body, and notes the item's result. It returns a result if the iteration failed or left the loop.
func (l *loopRun) runIteration(ctx context.Context, it *iteration) (*run.Result, error) {
	end, err := l.runIsolatedBody(ctx, it)
	if err == nil && l.results != nil {
		l.results.set(ctx, it, end)
	}
	return end, err
}

// runBody runs one iteration. It returns a result if that ends the loop.
func (l *loopRun) runBody(ctx context.Context, it *iteration) (*run.Result, error) {
	inner := it.frame
	completed := completedLoop(inner.scope.Loop.Index+1, false)
	for at := 0; at < len(l.loop.Body); {
		state := l.frame.scope.Workflow.States[l.loop.Body[at].Source]
		if state.Type == workflow.TerminalType {
			it.exit = &route{state: state.Name}
			if terminal := state.Action.(*workflow.Terminal); terminal.Failure {
				end := inner.endAt(state.Name, terminal, inner.lastFailure)
				return failedAt(&end), nil
			}
			return completed, nil
		}
		v, err := inner.visit(ctx, state)
		if err != nil {
			return nil, err
		}
		if v.result.Status != run.Skipped {
			it.lastRun = v.result
		}
		next, err := v.route(ctx)
		if err != nil {
			return nil, err
		}
		unrouted := next == route{}
		jump, inBody := l.places[next.state]
		switch {
		case unrouted && v.failedHard():
			return failedInside(v), nil
		case unrouted || next.state == l.visit.state.Name:
			at++
		case inBody:
			at = jump
		default:
			it.exit = &next
			return leavingResult(v, next, completed), nil
		}
	}
	return nil, nil
}

// leavingResult returns the result of a loop that a state of its body leaves by a route.
// completed is the result to use if nothing has failed.
func leavingResult(v *visit, next route, completed *run.Result) *run.Result {
	end := v.failureAt(next)
	switch {
	case v.result.Fatal:
		return failedInside(v)
	case end != nil:
		result := failedAt(end)
		result.Fatal = next.ending != nil && !v.failedHard() // A condition of the state is faulty.
		return result
	case v.failedHard():
		return failedInside(v)
	}
	completed.Causes = v.causes()
	return completed
}

// announce reports an iteration, unless an earlier execution has got past it.
func (l *loopRun) announce(ctx context.Context, it *iteration) {
	first := l.loop.Body[0].Source
	next := l.iterationPath(it.index + 1)
	passed := l.exec.history.Result(it.frame.path.Child(first, 1)) != nil && l.exec.history.Started(next.Child(first, 1)) != nil
	if passed || ctx.Err() != nil {
		return
	}
	l.exec.recorder.emit(run.Event{Kind: run.Progressed, Path: l.path, Progress: l.progress(it)})
}

func (l *loopRun) progress(it *iteration) *run.Progress {
	loop := it.frame.scope.Loop
	progress := &run.Progress{Index: loop.Index, Total: loop.Length}
	if l.visit.state.Type == workflow.ForEachType {
		progress.Item = l.exec.secrets.head(domain.Format(loop.Item), maxShownItem)
	}
	return progress
}
