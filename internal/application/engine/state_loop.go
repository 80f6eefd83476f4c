package engine

import (
	"context"
	"fmt"
	"strings"

	"awf/internal/application/engine/replay"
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
	lastIteration *frame
}

func (v *visit) prepareLoop(loop *workflow.Loop) job {
	return job{detail: joinNames(loop.Body), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		l := &loopRun{
			exec: v.exec, frame: v.frame, visit: v,
			loop: loop, path: path, limit: defaultWhileLimit, places: map[string]int{},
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
		return l.iterate(ctx)
	}}
}

// chooseItems decides the items once for all executions, or returns the loop's failure.
func (l *loopRun) chooseItems(ctx context.Context) (*run.Result, error) {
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

// chooseLimit decides max_iterations once for all executions, or returns the loop's failure.
func (l *loopRun) chooseLimit(ctx context.Context) (*run.Result, error) {
	limit, failure, err := l.exec.effects.decide(ctx, l.path.Part(limitPart), func() (domain.Value, error) {
		limit, err := l.exec.engine.Evaluator.Integer(l.loop.MaxIterations, &l.frame.scope)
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
	l.visit.learnItems(items)
	return items, err
}

func (l *loopRun) evaluateItems() (domain.Value, error) {
	value, err := l.exec.engine.Evaluator.Value(l.loop.Items, &l.frame.scope)
	text, isText := value.(string)
	if err != nil || !isText {
		return value, err
	}
	items, err := parseItems(text)
	if err != nil {
		return nil, domain.Errorf(domain.Refused, "%s: items is not a JSON array (%v): %s",
			l.visit.state.Pos, err, l.exec.secrets.head(strings.TrimSpace(text), maxShownItem))
	}
	return items, nil
}

func (l *loopRun) iterate(ctx context.Context) (*run.Result, error) {
	for index := 0; ; index++ {
		inner := l.frame.enter(l.iterationPath(index))
		inner.scope.Loop = &run.LoopScope{Index: index, Length: -1, Parent: l.frame.scope.Loop}
		if l.visit.state.Type == workflow.ForEachType {
			if index == len(l.items) {
				return completedLoop(index, false), nil
			}
			inner.scope.Loop.Item = l.items[index]
			inner.scope.Loop.Length = min(len(l.items), l.limit)
		} else {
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
		l.lastIteration = inner
		l.announce(ctx, inner)
		if result, err := l.runBody(ctx, inner); result != nil || err != nil {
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

// announce reports an iteration, unless an earlier execution has got past it.
func (l *loopRun) announce(ctx context.Context, inner *frame) {
	loop := inner.scope.Loop
	first := l.loop.Body[0].Source
	next := l.iterationPath(loop.Index + 1)
	passed := l.exec.history.Result(inner.path.Child(first, 1)) != nil && l.exec.history.Started(next.Child(first, 1)) != nil
	if passed || ctx.Err() != nil {
		return
	}
	progress := &run.Progress{Index: loop.Index, Total: loop.Length}
	if l.visit.state.Type == workflow.ForEachType {
		progress.Item = l.exec.secrets.head(domain.Format(loop.Item), maxShownItem)
	}
	l.exec.recorder.emit(run.Event{Kind: run.Progressed, Path: l.path, Progress: progress})
}

// runBody runs one iteration. It returns a result if that ends the loop.
func (l *loopRun) runBody(ctx context.Context, inner *frame) (*run.Result, error) {
	left := completedLoop(inner.scope.Loop.Index+1, false)
	for at := 0; at < len(l.loop.Body); {
		state := l.frame.scope.Workflow.States[l.loop.Body[at].Source]
		if state.Type == workflow.TerminalType {
			l.visit.exit = &route{state: state.Name}
			if terminal := state.Action.(*workflow.Terminal); terminal.Failure {
				end := inner.endAt(state.Name, terminal, inner.lastFailure)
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
		case unrouted && v.failedHard():
			return failedInside(v), nil
		case unrouted || next.state == l.visit.state.Name:
			at++
		case inBody:
			at = jump
		default:
			l.visit.exit = &next
			return leavingResult(v, next, left), nil
		}
	}
	return nil, nil
}

// leavingResult returns the result of a loop that a state of its body leaves by a route.
// left is the result to use if nothing has failed.
func leavingResult(v *visit, next route, left *run.Result) *run.Result {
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
	left.Causes = v.causes()
	return left
}

// decideItems is decide for a loop's items, and also fixes the numbers of their iterations.
func (l *loopRun) decideItems(ctx context.Context) (domain.Value, *domain.Error, error) {
	decision, err := l.exec.effects.lookUpDecision(ctx, l.path.Part(replay.ItemsPart), func() *run.Decision {
		decision := newDecision(l.readItems())
		if decision.Error == nil && l.exec.history.HasItems(l.path) {
			masked, _ := l.exec.secrets.mask().Values(decision.Values)["value"].([]domain.Value)
			decision.Iterations = l.exec.history.NumberIterations(l.path, masked)
		}
		return decision
	})
	if err != nil {
		return nil, nil, err
	}
	l.numbers = decision.Iterations
	return decision.Values["value"], decision.Error, nil
}

// iterationPath returns the path of the iteration at a place in the loop, counted from 0.
func (l *loopRun) iterationPath(place int) run.Path {
	if place < len(l.numbers) {
		return l.path.Iteration(l.numbers[place])
	}
	return l.path.Iteration(place)
}
