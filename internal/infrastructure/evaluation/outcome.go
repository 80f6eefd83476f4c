package evaluation

import (
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// outcomeFields are the fields of a state that tell a failure from a success.
var outcomeFields = []string{"Status", "ExitCode", "Error", "ErrorKind"}

// ReadsOutcome implements ports.Evaluator.
func (e *Evaluator) ReadsOutcome(condition domain.Text, state *workflow.State) bool {
	c := e.checker(&workflow.Workflow{States: map[string]*workflow.State{state.Name: state}})
	reads := false
	c.scope.OnStateRead = func(_, field string) {
		isField := func(name string) bool { return strings.EqualFold(name, strings.ReplaceAll(field, "_", "")) }
		reads = reads || slices.ContainsFunc(outcomeFields, isField)
	}
	c.conditions.Check(condition.Source, &c.scope) // Its errors are ignored, because this scope has only the one state.
	return reads
}
