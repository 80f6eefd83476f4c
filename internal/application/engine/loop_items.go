package engine

import (
	"context"
	"strings"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
)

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

// readItems evaluates the items, and learns those that are secrets before anything records them.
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

// iterationPath returns the path of the iteration at a place in the loop, counted from 0.
func (l *loopRun) iterationPath(place int) run.Path {
	if place < len(l.numbers) {
		return l.path.Iteration(l.numbers[place])
	}
	return l.path.Iteration(place)
}
