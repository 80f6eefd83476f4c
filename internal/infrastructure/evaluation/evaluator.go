// Package evaluation gives meaning to the templates, conditions and schemas of a workflow.
package evaluation

import (
	"errors"
	"fmt"
	"strings"

	"awf/internal/domain"
	"awf/internal/infrastructure/evaluation/memo"
	"awf/internal/infrastructure/evaluation/shell"
	"awf/internal/ports"
)

// Evaluator implements ports.Evaluator. It is safe for concurrent use.
type Evaluator struct {
	parsed     memo.Cache[*template]
	conditions memo.Cache[*condition]
	binder     shell.Binder
}

var _ ports.Evaluator = (*Evaluator)(nil)

// New returns an Evaluator.
func New() *Evaluator { return &Evaluator{} }

// fault is an error at an offset of a text.
type fault = shell.Error

func faultAt(offset int, err error) error {
	if _, placed := errors.AsType[*fault](err); placed || err == nil {
		return err
	}
	return &fault{Offset: offset, Message: err.Error()}
}

func positionOf(text domain.Text, err error) domain.Position {
	if f, ok := errors.AsType[*fault](err); ok {
		return text.At(f.Offset)
	}
	return text.Pos
}

func located(text domain.Text, err error) error {
	if err == nil || text.Pos == (domain.Position{}) {
		return err
	}
	return fmt.Errorf("%s: %w", positionOf(text, err), err)
}

func isTemplate(source string) bool { return strings.Contains(source, "{{") }

func (e *Evaluator) render(source string, r *renderer) ([]shell.Piece, error) {
	if !isTemplate(source) {
		return []shell.Piece{{Text: source}}, nil
	}
	t, err := e.parsed.Get(source, parseTemplate)
	if err != nil {
		return nil, err
	}
	return r.render(t)
}

// Text implements ports.Evaluator.
func (e *Evaluator) Text(text domain.Text, scope *domain.Scope) (string, error) {
	if !isTemplate(text.Source) {
		return text.Source, nil
	}
	pieces, err := e.render(text.Source, &renderer{scope: scope})
	return shell.Join(pieces), located(text, err)
}

// Value implements ports.Evaluator.
func (e *Evaluator) Value(value domain.Value, scope *domain.Scope) (domain.Value, error) {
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
		case domain.Arguments:
			return mapTexts(map[string]domain.Value(leaf), f)
		case domain.Values:
			return mapTexts(map[string]domain.Value(leaf), f)
		}
		return leaf
	})
}

// Script implements ports.Evaluator.
func (e *Evaluator) Script(text domain.Text, dir string, scope *domain.Scope) (domain.Script, error) {
	if !isTemplate(text.Source) {
		return domain.Script{Code: text.Source, Shown: text.Source}, nil
	}
	pieces, err := e.render(text.Source, &renderer{scope: scope})
	if err != nil {
		return domain.Script{}, located(text, err)
	}
	script, err := e.binder.Bind(pieces, dir)
	if err != nil {
		return script, domain.Classify(located(text, err), domain.Refused)
	}
	return script, nil
}

// Preview implements ports.Evaluator.
func (e *Evaluator) Preview(text domain.Text, scope *domain.Scope) string {
	pieces, err := e.render(text.Source, &renderer{scope: scope, preview: true})
	if err != nil {
		return text.Source
	}
	return shell.Join(pieces)
}
