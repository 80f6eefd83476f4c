package evaluation

import (
	"errors"
	"fmt"
	"slices"

	"awf/internal/domain"
)

// checker collects the faults of one workflow.
type checker struct {
	*Evaluator
	workflow *domain.Workflow
	found    domain.Diagnostics
}

// doubt is a fault that a file can run with.
type doubt struct{ error }

func (c *checker) report(at domain.Position, err error) {
	if _, ok := errors.AsType[doubt](err); ok {
		c.found.Warnf(at, "%s", err)
	} else if err != nil {
		c.found.Errorf(at, "%s", err)
	}
}

// reportIn works out a position only for a fault, since that reads the text from its start.
func (c *checker) reportIn(text domain.Text, offset int, err error) {
	if err != nil {
		c.report(text.At(offset), err)
	}
}

func statesOf(workflow *domain.Workflow) []*domain.State {
	var states []*domain.State
	for _, name := range workflow.Order {
		if state := workflow.States[name]; state != nil {
			states = append(states, state)
		}
	}
	return states
}

func conditionsOf(state *domain.State) []domain.Text {
	var conditions []domain.Text
	for _, transition := range state.Transitions {
		conditions = append(conditions, transition.When)
	}
	if loop, ok := state.Action.(*domain.Loop); ok {
		conditions = append(conditions, loop.While, loop.BreakWhen)
	}
	return slices.DeleteFunc(conditions, func(text domain.Text) bool { return !text.IsSet() })
}

// Check implements ports.Evaluator.
func (e *Evaluator) Check(workflow *domain.Workflow) domain.Diagnostics {
	c := &checker{Evaluator: e, workflow: workflow}
	for _, state := range statesOf(workflow) {
		for _, text := range conditionsOf(state) {
			c.condition(text)
		}
		if agent, ok := state.Action.(*domain.Agent); ok && agent.OutputSchema.IsSet() {
			_, err := compileSchema(agent.OutputSchema.Source)
			c.report(agent.OutputSchema.Pos, err)
		}
	}
	return c.found
}

func (c *checker) condition(text domain.Text) {
	source := text.Source
	if t := c.conditionTemplate(source); t != nil {
		outline := outlineOf(t)
		for _, f := range outline.faults {
			c.report(positionOf(text, f), f)
		}
		for _, ref := range outline.references {
			c.reportIn(text, ref.offset, c.path(ref.path))
		}
		if outline.open {
			return
		}
		source, _ = parameterize(sketch(t, t.root, true))
	}
	compiled, err := c.conditions.Get(source, compileCondition)
	if err != nil {
		err = conditionFault(text.Source, source, err)
		c.report(positionOf(text, err), err)
		return
	}
	for _, ref := range compiled.references {
		if source != text.Source {
			ref.offset = 0
		}
		c.reportIn(text, ref.offset, c.path(ref.path))
	}
}

// path finds the first name in a chain that no run can have.
func (c *checker) path(path []string) error {
	kind := rootKind
	for i, name := range path {
		name, err := fieldName(kind, name)
		switch {
		case err != nil:
			return err
		case kind == rootKind:
			kind = name
		case kind == "states" && c.workflow.States[name] == nil:
			return unknownState(c.workflow, name)
		case kind == "states":
			kind = "state"
		case kind == "state" && (name == "Output" || name == "Stderr") && i+1 < len(path):
			return fmt.Errorf("%s is text, and has no field %q", name, path[i+1])
		case kind != "loop" || name != "Parent":
			return nil
		}
	}
	return nil
}
