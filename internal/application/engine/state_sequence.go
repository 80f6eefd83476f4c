package engine

import (
	"context"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func (v *visit) prepareSequence(sequence *workflow.Sequence) job {
	return job{detail: joinNames(sequence.Steps), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		return v.frame.enter(path).runSequence(ctx, sequence)
	}}
}

// runSequence visits the steps in order. Its result has the output of the last one that ran.
func (f *frame) runSequence(ctx context.Context, sequence *workflow.Sequence) (*run.Result, error) {
	result := &run.Result{Status: run.Completed}
	for _, name := range sequence.Steps {
		v, err := f.visit(ctx, f.scope.Workflow.States[name.Source])
		if err != nil {
			return nil, err
		}
		if v.failedHard() {
			return failedInside(v), nil
		}
		if v.result.Status != run.Skipped {
			takeOutput(result, v.result)
		}
	}
	return result, nil
}

// takeOutput gives a group's result the output of a step inside it.
func takeOutput(group, step *run.Result) {
	group.Output = step.Output
	group.Stderr = step.Stderr
	group.JSON = step.JSON
}

// withUntilResult makes the loop of a step with until end with the output of its last iteration. It leaves other loops alone.
func (v *visit) withUntilResult(work job) job {
	body := v.frame.scope.Workflow.OutputSources(v.state)
	if len(body) == 0 {
		return work
	}
	repeat := work.do
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		result, err := repeat(ctx, path)
		if last := v.frame.scope.States.Get(body[0].Source); result != nil && last != nil {
			takeOutput(result, last)
		}
		return result, err
	}
	return work
}
