// Package evaluation gives meaning to the templates, conditions and schemas of a workflow.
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
	"awf/internal/infrastructure/memo"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/ports"
)

// Evaluator implements ports.Evaluator. It is safe for concurrent use.
type Evaluator struct {
	parsed     memo.Cache[*template]
	conditions memo.Cache[*condition]
	binder     shellbind.Binder
}

var _ ports.Evaluator = (*Evaluator)(nil)

// New returns an Evaluator.
func New() *Evaluator { return &Evaluator{} }

// fault is an error at an offset of a text.
type fault struct {
	error
	offset int
}

func (f fault) Unwrap() error { return f.error }

func positionOf(text domain.Text, err error) domain.Position {
	if f, ok := errors.AsType[fault](err); ok {
		return text.At(f.offset)
	}
	return text.Pos
}

func located(text domain.Text, err error) error {
	if err == nil || text.Pos == (domain.Position{}) {
		return err
	}
	return fmt.Errorf("%s: %w", positionOf(text, err), err)
}

func (e *Evaluator) render(source string, scope *run.Scope, m mode) *renderer {
	r := &renderer{scope: scope, mode: m}
	if !domain.IsTemplate(source) {
		r.pieces = []shellbind.Piece{{Text: source}}
	} else if t, err := e.parsed.Get(source, parseTemplate); err != nil {
		r.faults, r.guessed, r.open = []error{err}, true, true
	} else {
		r.run(t)
	}
	return r
}

func (e *Evaluator) interpolate(text domain.Text, scope *run.Scope, m mode) ([]shellbind.Piece, error) {
	r := e.render(text.Source, scope, m)
	if len(r.faults) > 0 {
		return nil, located(text, r.faults[0])
	}
	return r.pieces, nil
}

// Text implements ports.Evaluator.
func (e *Evaluator) Text(text domain.Text, scope *run.Scope) (string, error) {
	pieces, err := e.interpolate(text, scope, strict)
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
	pieces, err := e.interpolate(text, scope, strict)
	if err != nil {
		return run.Script{}, err
	}
	script, refusal := e.binder.Bind(pieces, dir, inputs)
	if refusal != nil {
		return script, domain.Classify(located(text, fault{refusal, refusal.Offset}), domain.Refused)
	}
	return script, nil
}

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
	pieces, err := e.interpolate(text, scope, preview)
	if err != nil {
		return text.Source
	}
	return shellbind.Join(pieces)
}
