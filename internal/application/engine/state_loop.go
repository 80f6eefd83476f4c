package engine

import (
	"context"
	"fmt"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const (
	defaultWhileLimit = 100
	maxIterationLimit = 10_000
	maxShownItem      = 80
)

// loopRun is one attempt at a for_each or while state.
type loopRun struct {
	exec *execution
	// frame is the one in which the loop stands, not that of an iteration.
	frame *frame
	visit *visit
	loop  *workflow.Loop
	path  run.Path
	items []domain.Value
	// numbers holds the number of each item's iteration, if the items were read again.
	numbers []int
	limit   int
	// places holds where each state stands in the body.
	places map[string]int
	// lastIteration is nil until an iteration has run.
	lastIteration *iteration
	// results is nil in a while loop.
	results *itemResults
	// isolator is nil unless each iteration has a worktree.
	isolator *isolator
}

func (v *visit) prepareLoop(loop *workflow.Loop) job {
	return job{detail: joinNames(loop.Body), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		l := &loopRun{
			exec: v.exec, frame: v.frame, visit: v,
			loop: loop, path: path, limit: defaultWhileLimit, places: map[string]int{},
		}
		if v.state.IsolatesChildren() {
			l.isolator = v.newIsolator(path)
		}
		for at, name := range loop.Body {
			l.places[name.Source] = at
		}
		if v.state.Type == workflow.ForEachType {
			if failure, err := l.chooseItems(ctx); failure != nil || err != nil {
				return failure, err
			}
		}
		if loop.MaxIterations.IsSet() {
			if failure, err := l.chooseLimit(ctx); failure != nil || err != nil {
				return failure, err
			}
		}
		if v.state.Type == workflow.ForEachType {
			return l.forEach(ctx)
		}
		return l.iterate(ctx)
	}}
}

// forEach runs the iterations of a for_each, and adds their Results to its own.
func (l *loopRun) forEach(ctx context.Context) (result *run.Result, err error) {
	l.results = newItemResults(l.exec, l.items[:min(len(l.items), l.limit)])
	if l.visit.state.FansOut() {
		result, err = l.fanOut(ctx)
	} else {
		result, err = l.iterate(ctx)
	}
	if l.lastIteration != nil && l.isIndependent() {
		l.frame.scope.States.Merge(l.lastIteration.frame.scope.States)
	}
	if isParked(err) {
		return nil, err
	}
	if result == nil { // The loop was cut short. If its timeout did that, the states after it read what it got done.
		result = &run.Result{}
	}
	result.Results = l.results.list
	return result, err
}

// isIndependent reports whether each iteration keeps its results from the others.
func (l *loopRun) isIndependent() bool {
	return l.results != nil && (l.loop.Independent || l.loop.IsConcurrent())
}

// iterate runs the iterations one after another, until the items or a condition end the loop, or it reaches its limit.
func (l *loopRun) iterate(ctx context.Context) (*run.Result, error) {
	for index := 0; ; index++ {
		if l.results != nil && index == len(l.items) {
			return completedLoop(index, false), nil
		}
		it := l.newIteration(index)
		inner := it.frame
		if l.visit.state.Type == workflow.WhileType {
			holds, failure, err := l.loopCondition(ctx, inner, whilePart)
			if failure != nil || err != nil {
				return failure, err
			}
			if !holds {
				return l.withLastFailure(completedLoop(index, false)), nil
			}
		}
		if index == l.lastIndex()+1 {
			return l.endAtLimit(ctx, index), nil
		}
		l.lastIteration = it
		l.announce(ctx, it)
		if result, err := l.runIteration(ctx, it); result != nil || err != nil {
			l.visit.exit = it.exit
			return result, err
		}
		if l.loop.BreakWhen.IsSet() {
			holds, failure, err := l.loopCondition(ctx, inner, breakPart)
			if failure != nil || err != nil {
				return failure, err
			}
			if holds {
				return l.withLastFailure(completedLoop(index+1, false)), nil
			}
		}
	}
}

func completedLoop(iterations int, exhausted bool) *run.Result {
	return &run.Result{
		Status:   run.Completed,
		Output:   run.Stream{Text: run.Bytes(fmt.Sprintf("completed %d iterations", iterations))},
		Response: domain.Values{"iterations": iterations, "exhausted": exhausted},
	}
}
