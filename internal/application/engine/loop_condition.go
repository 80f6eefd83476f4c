package engine

import (
	"context"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// loopCondition evaluates the loop's "while" or "break" condition for an iteration. The result is set if the condition is faulty.
func (l *loopRun) loopCondition(ctx context.Context, iteration *frame, part string) (bool, *run.Result, error) {
	path := iteration.path.Part(part)
	holds, failure, err := l.exec.effects.decide(ctx, path, func() (domain.Value, error) {
		if part == whilePart {
			return l.whileHolds(&iteration.scope)
		}
		return l.exec.engine.Evaluator.Condition(l.loop.BreakWhen, l.withoutLeftovers(&iteration.scope))
	})
	if failure != nil {
		return false, &run.Result{Status: run.Failed, Error: failure, Fatal: true, Causes: []run.Path{path}}, nil
	}
	return holds == true, nil, err
}

// whileHolds evaluates a while loop's condition. A leftover result can make the loop begin, as when it is entered again after
// it gave up. It never ends the loop, because the check that passed was about another item or another round.
func (l *loopRun) whileHolds(scope *run.Scope) (bool, error) {
	current := l.withoutLeftovers(scope)
	holds, err := l.exec.engine.Evaluator.While(l.loop.While, current)
	if current != scope && scope.Loop.Index == 0 && !holds {
		return l.exec.engine.Evaluator.While(l.loop.While, scope)
	}
	return holds, err
}

// withoutLeftovers returns the scope without the results that the body's states have left from iterations that are over:
// those of another loop, or of an earlier visit to this one. If there are none, it returns scope itself.
func (l *loopRun) withoutLeftovers(scope *run.Scope) *run.Scope {
	leftovers := l.leftovers(l.visit.state, map[string]bool{})
	if len(leftovers) == 0 {
		return scope
	}
	current := *scope
	current.States = scope.States.Branch()
	for _, name := range leftovers {
		current.States.Set(name, nil)
	}
	return &current
}

// leftovers returns the states inside a group, at any depth, whose results are left over.
func (l *loopRun) leftovers(group *workflow.State, seen map[string]bool) (names []string) {
	for _, child := range group.Children() {
		name := child.Source
		if seen[name] {
			continue
		}
		seen[name] = true
		visit := l.frame.scope.States.PathOf(name)
		if !l.path.Holds(visit) && !innermostIteration(visit).Holds(l.path) {
			names = append(names, name)
		}
		names = append(names, l.leftovers(l.frame.scope.Workflow.States[name], seen)...)
	}
	return names
}

// innermostIteration returns the path of the nearest iteration around a visit, or "", which holds every path.
func innermostIteration(visit run.Path) run.Path {
	frame := visit.Frame()
	for frame != runPath && frame.Last().Iteration == run.NoIteration {
		frame = frame.Frame()
	}
	return frame
}
