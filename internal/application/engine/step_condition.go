package engine

import (
	"context"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// ifPart is the part of a visit that holds the outcome of its if key.
const ifPart = "if"

// checkCondition decides the state's if key. It returns a result if the state is not to run.
func (v *visit) checkCondition(ctx context.Context) (*run.Result, error) {
	if !v.state.If.IsSet() || v.hasFinalResult() {
		return nil, nil
	}
	holds, failure, err := v.exec.effects.decide(ctx, v.path.Part(ifPart), func() (domain.Value, error) {
		return v.exec.engine.Evaluator.Condition(v.state.If, &v.frame.scope)
	})
	switch {
	case failure != nil:
		return v.recordWithoutRunningAs(ctx, fatal(failure), "")
	case err != nil || holds == true:
		return nil, err
	}
	return v.recordWithoutRunningAs(ctx, &run.Result{Status: run.Skipped}, "")
}

// skipInside marks the steps inside a skipped step as skipped, so that none keeps a result from an earlier iteration.
func (f *frame) skipInside(state *workflow.State, visit run.Path) {
	for _, child := range state.Children() {
		f.scope.States.SetAt(child.Source, &run.Result{Status: run.Skipped}, visit)
		f.skipInside(f.scope.Workflow.States[child.Source], visit)
	}
}
