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
	lastIteration *iteration
	// results is nil in a while loop.
	results *itemResults
	// isolator is nil unless each iteration has a worktree.
	isolator *isolator
}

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

// runBody runs one iteration. It returns a result if that ends the loop.
func (l *loopRun) runBody(ctx context.Context, it *iteration) (*run.Result, error) {
	inner := it.frame
	left := completedLoop(inner.scope.Loop.Index+1, false)
	for at := 0; at < len(l.loop.Body); {
		state := l.frame.scope.Workflow.States[l.loop.Body[at].Source]
		if state.Type == workflow.TerminalType {
			it.exit = &route{state: state.Name}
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
