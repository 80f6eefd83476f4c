package engine

import (
	"context"
	"fmt"
	"strings"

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
	*visit
	loop  *workflow.Loop
	path  run.Path
	items []domain.Value
	// numbers holds the number of each item's iteration, if the items were read again.
	numbers []int
	limit   int
	// places holds where each state stands in the body.
	places map[string]int
	// lastIteration is nil until an iteration has run.
	lastIteration *frame
}

func (v *visit) prepareLoop(loop *workflow.Loop) job {
	return job{detail: joinNames(loop.Body), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		l := &loopRun{visit: v, loop: loop, path: path, limit: defaultWhileLimit, places: map[string]int{}}
		for at, name := range loop.Body {
			l.places[name.Source] = at
		}
		if v.state.Type == workflow.ForEachType {
			if failure, err := l.fixItems(ctx); failure != nil || err != nil {
				return failure, err
			}
		}
		if loop.MaxIterations.IsSet() {
			if failure, err := l.fixLimit(ctx); failure != nil || err != nil {
				return failure, err
			}
		}
		return l.iterate(ctx)
	}}
}

// fixItems decides the items once for all lives, or returns the loop's failure.
func (l *loopRun) fixItems(ctx context.Context) (*run.Result, error) {
	items, failure, err := l.decideItems(ctx)
	if err != nil {
		return nil, err
	}
	if failure != nil {
		return &run.Result{Status: run.Failed, Error: failure, Fatal: failure.Kind != domain.Refused}, nil
	}
	l.items, _ = items.([]domain.Value)
	l.limit = len(l.items)
	return nil, nil
}

// fixLimit decides max_iterations once for all lives, or returns the loop's failure.
func (l *loopRun) fixLimit(ctx context.Context) (*run.Result, error) {
	limit, failure, err := l.decide(ctx, l.path.Part("limit"), func() (domain.Value, error) {
		limit, err := l.Evaluator.Integer(l.loop.MaxIterations, &l.scope)
		if err == nil && (limit < 1 || limit > maxIterationLimit) {
			err = fmt.Errorf("%s: max_iterations is %d, and must be from 1 to %d", l.loop.MaxIterations.Pos, limit, maxIterationLimit)
		}
		return limit, err
	})
	if failure != nil {
		return fatal(failure), nil
	}
	l.limit, _ = limit.(int)
	return nil, err
}

func (l *loopRun) readItems() (domain.Value, error) {
	items, err := l.evaluateItems()
	l.learnItems(items)
	return items, err
}

func (l *loopRun) evaluateItems() (domain.Value, error) {
	value, err := l.Evaluator.Value(l.loop.Items, &l.scope)
	text, isText := value.(string)
	if err != nil || !isText {
		return value, err
	}
	items, err := parseItems(text)
	if err != nil {
		return nil, domain.Errorf(domain.Refused, "%s: items is not a JSON array (%v): %s", l.state.Pos, err, l.head(strings.TrimSpace(text), maxShownItem))
	}
	return items, nil
}

func (l *loopRun) iterate(ctx context.Context) (*run.Result, error) {
	for index := 0; ; index++ {
		inner := l.enter(l.iterationPath(index))
		inner.scope.Loop = &run.LoopScope{Index: index, Length: -1, Parent: l.scope.Loop}
		if l.state.Type == workflow.ForEachType {
			if index == len(l.items) {
				return completedLoop(index, false), nil
			}
			inner.scope.Loop.Item, inner.scope.Loop.Length = l.items[index], min(len(l.items), l.limit)
		} else {
			holds, failure, err := l.loopCondition(ctx, inner, "while")
			if failure != nil || err != nil {
				return failure, err
			}
			if !holds {
				return l.withLastFailure(completedLoop(index, false)), nil
			}
		}
		if index == l.lastIndex()+1 {
			return l.exhaust(ctx, index), nil
		}
		l.lastIteration = inner
		l.announce(ctx, inner)
		if result, err := l.runBody(ctx, inner); result != nil || err != nil {
			return result, err
		}
		if l.loop.BreakWhen.IsSet() {
			holds, failure, err := l.loopCondition(ctx, inner, "break")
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

// announce reports an iteration, unless an earlier life has got past it.
func (l *loopRun) announce(ctx context.Context, inner *frame) {
	loop, first := inner.scope.Loop, l.loop.Body[0].Source
	passed := l.past.result(inner.path.Child(first, 1)) != nil && l.past.started[l.iterationPath(loop.Index+1).Child(first, 1)] != nil
	if passed || ctx.Err() != nil {
		return
	}
	progress := &run.Progress{Index: loop.Index, Total: loop.Length}
	if l.state.Type == workflow.ForEachType {
		progress.Item = l.head(domain.Format(loop.Item), maxShownItem)
	}
	l.emit(run.Event{Kind: run.Progressed, Path: l.path, Progress: progress})
}

// runBody runs one iteration. It returns a result if that ends the loop.
func (l *loopRun) runBody(ctx context.Context, inner *frame) (*run.Result, error) {
	left := completedLoop(inner.scope.Loop.Index+1, false)
	for at := 0; at < len(l.loop.Body); {
		state := l.scope.Workflow.States[l.loop.Body[at].Source]
		if state.Type == workflow.TerminalType {
			l.exit = &route{state: state.Name}
			if terminal := state.Action.(*workflow.Terminal); terminal.Failure {
				end := inner.arrive(state.Name, terminal, inner.lastFailure)
				return failedAt(&end), nil
			}
			return left, nil
		}
		v, err := inner.visit(ctx, state)
		if err != nil {
			return nil, err
		}
		next, err := v.route(ctx)
		if err != nil {
			return nil, err
		}
		unrouted := next == route{}
		jump, inBody := l.places[next.state]
		switch {
		case unrouted && v.stumbled():
			return failedInside(v), nil
		case unrouted || next.state == l.state.Name:
			at++
		case inBody:
			at = jump
		default:
			l.exit = &next
			return leavingResult(v, next, left), nil
		}
	}
	return nil, nil
}

// leavingResult returns the result of a loop that a state of its body leaves by a route. left is that of a normal end.
func leavingResult(v *visit, next route, left *run.Result) *run.Result {
	end := v.failureAt(next)
	switch {
	case v.result.Fatal:
		return failedInside(v)
	case end != nil:
		result := failedAt(end)
		result.Fatal = next.ending != nil && !v.stumbled() // A condition of the state is faulty.
		return result
	case v.stumbled():
		return failedInside(v)
	}
	left.Causes = v.causes()
	return left
}
