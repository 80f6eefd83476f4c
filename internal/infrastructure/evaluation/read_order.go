package evaluation

import (
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// checkReadOrder refuses an if or until that reads a step which cannot have run by then.
// Each comparison with such a step is false, so the condition would guard nothing.
func (c checker) checkReadOrder(wf *workflow.Workflow) {
	var order *stepOrder
	check := func(condition domain.Text, mayHaveRun func(read *workflow.State) bool) {
		if !condition.IsSet() {
			return
		}
		if order == nil {
			order = newStepOrder(wf)
		}
		reported := map[string]bool{}
		c.scope.OnStateRead = func(name, _ string) {
			if !reported[name] && !mayHaveRun(wf.States[name]) {
				reported[name] = true
				c.found.NewErrorf(condition.Pos, "the step %q, on line %d, cannot have run when this condition is checked; "+
					"a condition reads earlier steps, and none of another parallel branch", name, wf.States[name].Pos.Line)
			}
		}
		c.conditions.Check(condition.Source, &c.scope) // conditionsOf reports its errors.
	}
	for _, step := range statesOf(wf) {
		check(step.If, func(read *workflow.State) bool { return order.mayPrecede(read, step) })
		if loop, isLoop := step.Action.(*workflow.Loop); isLoop {
			check(loop.BreakWhen, func(read *workflow.State) bool {
				return slices.Contains(order.lineage(read), step) || order.mayPrecede(read, step)
			})
		}
	}
}

// stepOrder knows where each step stands in a file of steps.
type stepOrder struct {
	place  map[*workflow.State]int
	parent map[*workflow.State]*workflow.State
}

func newStepOrder(wf *workflow.Workflow) *stepOrder {
	order := &stepOrder{place: map[*workflow.State]int{}, parent: map[*workflow.State]*workflow.State{}}
	for place, step := range statesOf(wf) {
		order.place[step] = place
		for _, child := range step.Children() {
			order.parent[wf.States[child.Source]] = step
		}
	}
	return order
}

// lineage returns a step and the steps around it, from the inside out.
func (o *stepOrder) lineage(step *workflow.State) (steps []*workflow.State) {
	for ; step != nil; step = o.parent[step] {
		steps = append(steps, step)
	}
	return steps
}

// mayPrecede reports whether a step can have a result when the reader is about to start.
func (o *stepOrder) mayPrecede(step, reader *workflow.State) bool {
	aroundStep := o.lineage(step)
	shared := slices.DeleteFunc(o.lineage(o.parent[reader]), func(outer *workflow.State) bool { return !slices.Contains(aroundStep, outer) })
	repeats := func(outer *workflow.State) bool { return outer.Type == workflow.WhileType || outer.Retry != nil }
	switch {
	case slices.ContainsFunc(shared, repeats): // The result may be that of an earlier iteration or attempt.
		return true
	case len(shared) > 0 && (shared[0] == step || shared[0].Type == workflow.ParallelType):
		return false
	}
	return o.place[step] < o.place[reader]
}
