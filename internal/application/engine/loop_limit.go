package engine

import (
	"context"
	"fmt"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// lastIndex returns the index of the last iteration that may run. A while loop that is resumed after it has failed at
// its limit gets as many iterations again.
func (l *loopRun) lastIndex() int {
	if l.visit.state.Type == workflow.WhileType {
		return l.exec.history.IterationsAtLimit(l.path) + l.limit - 1
	}
	return l.limit - 1
}

// endAtLimit ends a loop that has reached its limit with work left. That is a success only if the author set both
// max_iterations and on_complete.
func (l *loopRun) endAtLimit(ctx context.Context, iterations int) *run.Result {
	left := "its condition still holds"
	if l.frame.scope.Workflow.HasSteps {
		left = "its until condition never held"
	}
	if l.visit.state.Type == workflow.ForEachType {
		left = fmt.Sprintf("%d of %d items were left out", len(l.items)-l.limit, len(l.items))
	}
	reason := fmt.Sprintf("stopped at max_iterations (%d): %s", l.limit, left)
	result := l.withLastFailure(completedLoop(iterations, true))
	if l.loop.MaxIterations.IsSet() && l.loop.HasOnComplete {
		l.exec.effects.noticeOnce(ctx, replay.ExhaustedPath(l.path), func() run.Notice {
			return run.Notice{Warning: true, Text: l.visit.state.Name + " " + reason}
		})
		return result
	}
	result.Status = run.Failed
	result.Error = domain.Errorf(domain.Exhausted, "%s", reason)
	result.Output = run.Stream{}
	result.Causes = []run.Path{replay.ExhaustedPath(l.path)}
	return result
}

// withLastFailure adds the failure that was still open in the last iteration. If the run then fails, it quotes that
// failure, and a resume starts there.
func (l *loopRun) withLastFailure(result *run.Result) *run.Result {
	if l.lastIteration != nil && l.lastIteration.frame.lastFailure != nil {
		failed := l.lastIteration.frame.lastFailure
		result.Culprit = failed.culprit()
		result.Causes = failed.causes()
	}
	return result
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
