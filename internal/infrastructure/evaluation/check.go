package evaluation

import (
	"errors"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/values"
	"awf/internal/text/nearest"
)

// checker finds problems before a run. It evaluates texts in a scope in which every state has an empty result.
type checker struct {
	*Evaluator
	scope run.Scope
	found *domain.Diagnostics
}

func (e *Evaluator) checker(workflow *workflow.Workflow) checker {
	states, nothing := run.NewStates(), &run.Result{}
	for name := range workflow.States {
		states.Set(name, nothing)
	}
	stream := func(run.Stream) (string, error) { return "", nil }
	shared := &run.WorkflowScope{Workflow: workflow, ReadStream: stream, StreamPath: stream, Resolve: func(_, _ string) string { return "" }}
	return checker{e, run.Scope{WorkflowScope: shared, States: states}, &domain.Diagnostics{}}
}

// anyLoop returns a loop that is its own parent, so that a text may read any depth of loops.
func anyLoop() *run.LoopScope {
	loop := &run.LoopScope{}
	loop.Parent = loop
	return loop
}

func (c checker) report(text domain.Text, err error) {
	if name, ok := errors.AsType[*values.UnknownNameError](err); ok && len(*c.found) > nearest.MaxSuggestions {
		name.Known = nil
	}
	switch {
	case values.IsWarning(err):
		c.found.Warnf(positionOf(text, err), "%s", err)
	case values.IsEnumMismatch(err):
		c.found.NewErrorf(positionOf(text, err), "%s", err)
	case err != nil:
		c.found.Errorf(positionOf(text, err), "%s", err)
	}
}

func statesOf(wf *workflow.Workflow) []*workflow.State {
	var states []*workflow.State
	for _, name := range wf.Order {
		if state := wf.States[name]; state != nil {
			states = append(states, state)
		}
	}
	return states
}

// Check implements ports.Evaluator.
func (e *Evaluator) Check(wf *workflow.Workflow) domain.Diagnostics {
	c := e.checker(wf)
	c.scope.Loop, c.scope.Error = anyLoop(), &run.ErrorScope{}
	for _, state := range statesOf(wf) {
		c.conditionsOf(state, false)
		if agent, ok := state.Action.(*workflow.Agent); ok && agent.OutputSchema.IsSet() {
			_, err := compileSchema(agent.OutputSchema.Source)
			c.report(agent.OutputSchema, err)
		}
	}
	c.checkMessages(wf)
	if wf.HasSteps {
		c.checkReadOrder(wf)
	}
	switch {
	case wf.HasSteps && domain.IsTemplate(wf.Source.Text):
		// A run would meet a broken template only after the steps before it. It reuses the templates that are parsed here.
		isWarning := func(problem domain.Diagnostic) bool { return problem.Warning }
		*c.found = append(*c.found, slices.DeleteFunc(e.Lint(wf, nil), isWarning)...)
	case mayCompareEnums(wf.Source):
		isOther := func(problem domain.Diagnostic) bool { return !problem.NewRule }
		*c.found = append(*c.found, slices.DeleteFunc(e.Lint(wf, nil), isOther)...)
	}
	return *c.found
}

// conditionsOf reports either the warnings about a state's conditions, or their errors.
func (c checker) conditionsOf(state *workflow.State, warnings bool) {
	conditions := []domain.Text{state.If}
	for _, transition := range state.Transitions {
		conditions = append(conditions, transition.When)
	}
	conditions = append(conditions, state.Templates().Conditions...)
	for _, text := range slices.DeleteFunc(conditions, func(text domain.Text) bool { return !text.IsSet() }) {
		for _, err := range c.conditions.Check(text.Source, &c.scope) {
			if values.IsWarning(err) == warnings {
				c.report(text, err)
			}
		}
	}
}

// mayCompareEnums reports whether a template may compare Status or ErrorKind with text.
// Of the workflows with states, only such a one has all its templates checked at each start.
func mayCompareEnums(source workflow.Source) bool {
	mentions := func(text string) bool {
		has := func(part string) bool { return strings.Contains(text, part) }
		return (has("eq ") || has("ne ")) && slices.ContainsFunc([]string{".Status", ".status", ".ErrorKind", ".error_kind", ".errorkind"}, has)
	}
	for _, file := range source.Templates {
		if mentions(file.Text) {
			return true
		}
	}
	return mentions(source.Text)
}
