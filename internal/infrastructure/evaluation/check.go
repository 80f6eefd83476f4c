package evaluation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

// checker finds faults by reading a rehearsal's scope, in which every state has run and has given nothing.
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

// anyLoop is inside as many loops as a text asks for.
func anyLoop() *run.LoopScope {
	loop := &run.LoopScope{}
	loop.Parent = loop
	return loop
}

// doubt is a fault that a file can run with.
type doubt struct{ error }

func (d doubt) Unwrap() error { return d.error }

func isDoubt(err error) bool {
	_, ok := errors.AsType[doubt](err)
	return ok
}

func (c checker) report(text domain.Text, err error) {
	if unknown, ok := errors.AsType[*unknownName](err); ok && len(*c.found) > nearest.MaxSuggestions {
		unknown.known = nil
	}
	switch {
	case isDoubt(err):
		c.found.Warnf(positionOf(text, err), "%s", err)
	case isImpossibleWord(err):
		c.found.NewErrorf(positionOf(text, err), "%s", err)
	case err != nil:
		c.found.Errorf(positionOf(text, err), "%s", err)
	}
}

// streamText is Output or Stderr in a rehearsal.
type streamText struct{ name string }

// foresee is member for a rehearsal. It fails on a name that no run can have, and doubts one that may have no value here.
func foresee(s *run.Scope, from Value, name string) (Value, error) {
	if stream, ok := from.(streamText); ok {
		return nil, fmt.Errorf("%s is text, and has no field %q", stream.name, name)
	}
	r, ok := from.(record)
	if !ok || r.kind == "env" {
		return unknown{}, nil
	}
	value, err := r.get(name)
	switch {
	case err != nil && r.kind == "inputs":
		return nil, doubt{&unknownName{"input %q is not declared", name, func() []string { return workflow.InputNames(s.Workflow.Inputs) }}}
	case err != nil && r.kind == topLevel && isNamespace(name):
		return nil, doubt{err}
	case isAbsent(err) && r.kind == "a state": // Only a run can tell whether a step prints JSON.
		return unknown{}, nil
	case err != nil || r.kind == "awf" || isRecord(value):
		return value, err
	case value == output(""):
		return streamText{name}, nil
	case r.kind == "a state" && wordFieldNamed(name) != "":
		return wordFieldNamed(name), nil
	}
	return unknown{}, nil
}

func isRecord(value Value) bool {
	_, ok := value.(record)
	return ok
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
	if mayCompareWords(wf.Source) {
		isOther := func(problem domain.Diagnostic) bool { return !problem.NewRule }
		*c.found = append(*c.found, slices.DeleteFunc(e.Lint(wf, nil), isOther)...)
	}
	return *c.found
}

// conditionsOf reports either the doubts about a state's conditions, or their other faults.
func (c checker) conditionsOf(state *workflow.State, doubts bool) {
	var conditions []domain.Text
	for _, transition := range state.Transitions {
		conditions = append(conditions, transition.When)
	}
	if loop, ok := state.Action.(*workflow.Loop); ok {
		conditions = append(conditions, loop.While, loop.BreakWhen)
	}
	for _, text := range slices.DeleteFunc(conditions, func(text domain.Text) bool { return !text.IsSet() }) {
		for _, err := range c.condition(text.Source) {
			if isDoubt(err) == doubts {
				c.report(text, err)
			}
		}
	}
}

func (c checker) condition(written string) (faults []error) {
	source, scope, interpolated := written, c.scope, map[string]wordField{}
	if c.isInterpolated(written) {
		r := c.render(written, &scope, survey)
		if faults = r.faults; r.open {
			return faults
		}
		source, _ = parameterize(r.pieces)
		for _, field := range []wordField{statusField, errorKindField} {
			for index := range r.valuesWhere(func(printed Value) bool { return printed == field }) {
				interpolated[index] = field
			}
		}
	}
	compiled, err := c.conditions.Get(source, compileCondition)
	if err != nil {
		return append(faults, conditionFault(written, source, err))
	}
	for _, test := range compiled.wordTests {
		if source != written {
			test.offset = 0
		}
		if field := cmp.Or(test.field, interpolated[test.value]); field != "" && field.check(test.text) != nil {
			faults = append(faults, fault{field.check(test.text), test.offset})
		}
	}
	for _, ref := range compiled.references {
		if source != written {
			ref.offset = 0
		}
		var value Value = rootOf(&scope)
		for _, name := range ref.path {
			if value, err = foresee(&scope, value, name); err != nil {
				faults = append(faults, fault{err, ref.offset})
			}
		}
	}
	return faults
}
