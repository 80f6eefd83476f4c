// Package evaluation implements ports.Evaluator on top of template, condition and shellbind.
// It adds positions to their errors, and checks and lints whole workflows.
package evaluation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/condition"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/infrastructure/template"
	"awf/internal/infrastructure/values"
	"awf/internal/ports"
)

// Evaluator implements ports.Evaluator. It is safe for concurrent use.
type Evaluator struct {
	templates  *template.Engine
	conditions *condition.Engine
	binder     shellbind.Binder
}

var _ ports.Evaluator = (*Evaluator)(nil)

// New returns an Evaluator.
func New() *Evaluator {
	templates := &template.Engine{}
	return &Evaluator{templates: templates, conditions: condition.New(templates)}
}

func positionOf(text domain.Text, err error) domain.Position {
	if f, ok := errors.AsType[values.OffsetError](err); ok {
		return text.At(f.Offset)
	}
	return text.Pos
}

func withPosition(text domain.Text, err error) error {
	if err == nil || text.Pos == (domain.Position{}) {
		return err
	}
	return fmt.Errorf("%s: %w", positionOf(text, err), err)
}

func (e *Evaluator) interpolate(text domain.Text, scope *run.Scope, mode template.Mode) ([]shellbind.Piece, error) {
	r := e.templates.Render(text.Source, scope, mode)
	if len(r.Errors) > 0 {
		return nil, withPosition(text, r.Errors[0])
	}
	return r.Pieces, nil
}

// Text implements ports.Evaluator.
func (e *Evaluator) Text(text domain.Text, scope *run.Scope) (string, error) {
	pieces, err := e.interpolate(text, scope, template.Strict)
	return shellbind.Join(pieces), err
}

// Value implements ports.Evaluator.
func (e *Evaluator) Value(value domain.Value, scope *run.Scope) (domain.Value, error) {
	var first error
	value = mapTexts(value, func(text domain.Text) string {
		result, err := e.Text(text, scope)
		if first == nil {
			first = err
		}
		return result
	})
	return value, first
}

func mapTexts(value domain.Value, f func(domain.Text) string) domain.Value {
	return domain.MapLeaves(value, func(leaf domain.Value) domain.Value {
		switch leaf := leaf.(type) {
		case domain.Text:
			return f(leaf)
		case workflow.Arguments:
			return mapTexts(map[string]domain.Value(leaf), f)
		case domain.Values:
			return mapTexts(map[string]domain.Value(leaf), f)
		}
		return leaf
	})
}

// Script implements ports.Evaluator.
func (e *Evaluator) Script(text domain.Text, dir string, scope *run.Scope) (run.Script, error) {
	inputs := inputVariables(scope)
	isNamed := func(input workflow.Input) bool { return hasName(text.Source, input.Name) }
	if !domain.IsTemplate(text.Source) && !slices.ContainsFunc(scope.Workflow.Inputs, isNamed) {
		return run.Script{Code: text.Source, Shown: text.Source}, nil
	}
	pieces, err := e.interpolate(text, scope, template.Strict)
	if err != nil {
		return run.Script{}, err
	}
	script, refusal := e.binder.Bind(pieces, dir, inputs)
	if refusal != nil {
		return script, domain.Classify(withPosition(text, values.OffsetError{Err: refusal, Offset: refusal.Offset}), domain.Refused)
	}
	return script, nil
}

// StopAtFailure implements ports.Evaluator.
func (*Evaluator) StopAtFailure(code string) string { return shellbind.StopAtFailure(code) }

// hasName reports whether name stands in source as a whole name, and not just as part of a longer one.
func hasName(source, name string) bool {
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Contains(source, name) && slices.Contains(strings.FieldsFunc(source, isSeparator), name)
}

// inputVariables returns a function that lists the declared inputs, which a step gets as environment variables.
// It returns nil if there are none.
func inputVariables(scope *run.Scope) func() map[string]string {
	if len(scope.Workflow.Inputs) == 0 {
		return nil
	}
	return func() map[string]string {
		variables := map[string]string{}
		for _, input := range scope.Workflow.Inputs {
			if value, ok := scope.Inputs[input.Name]; ok {
				variables[input.Name] = domain.Format(value)
			}
		}
		return variables
	}
}

// Preview implements ports.Evaluator.
func (e *Evaluator) Preview(text domain.Text, scope *run.Scope) string {
	pieces, err := e.interpolate(text, scope, template.Preview)
	if err != nil {
		return text.Source
	}
	return shellbind.Join(pieces)
}

// Condition implements ports.Evaluator.
func (e *Evaluator) Condition(text domain.Text, scope *run.Scope) (bool, error) {
	holds, err := e.conditions.Evaluate(text.Source, scope, false)
	return holds, withPosition(text, err)
}

// While implements ports.Evaluator.
func (e *Evaluator) While(text domain.Text, scope *run.Scope) (bool, error) {
	holds, err := e.conditions.Evaluate(text.Source, scope, true)
	return holds, withPosition(text, err)
}

// Integer implements ports.Evaluator.
func (e *Evaluator) Integer(text domain.Text, scope *run.Scope) (int, error) {
	source, err := e.Text(text, scope)
	if err != nil {
		return 0, err
	}
	integer, err := condition.Integer(source)
	return integer, withPosition(text, err)
}
