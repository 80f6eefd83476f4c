// Package template renders Go templates against the scope of a run. It yields pieces, not one string, so that
// shellbind can tell the author's text from interpolated values.
package template

import (
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/memo"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/infrastructure/values"
)

// Value is plain data, or one of the types of package values.
type Value = values.Value

// Engine renders templates and caches their syntax trees. It is safe for concurrent use, and its zero value is ready.
type Engine struct {
	parsed memo.Cache[*template]
}

// Mode says what rendering does with a value that is missing.
type Mode uint8

const (
	// Strict stops at the first error.
	Strict Mode = iota
	// Lenient reads a missing value as empty.
	Lenient
	// Preview leaves an action that fails as it is written.
	Preview
	// Check works from names alone. It collects the errors of all branches, and prints the first branch of each if.
	Check
	// CheckElse is like Check, but prints the else branches.
	CheckElse
)

// Result is a rendered template.
type Result struct {
	Pieces []shellbind.Piece
	Errors []error
	// Placeholders holds, by offset, the stand-ins that were printed for fields of states that have no value yet.
	Placeholders map[int32]Value
	// DependsOnRun is set by Check if a run may give other pieces.
	DependsOnRun bool
	// CodeDependsOnRun is set by Check if a run may also give other code, as raw does.
	CodeDependsOnRun bool
}

// Render evaluates a template. Text without actions gives a single piece.
func (e *Engine) Render(source string, scope *run.Scope, mode Mode) Result {
	if !domain.IsTemplate(source) {
		return Result{Pieces: []shellbind.Piece{{Text: source}}}
	}
	parsed, err := e.parsed.Get(source, parseTemplate)
	if err != nil {
		return Result{Errors: []error{err}, DependsOnRun: true, CodeDependsOnRun: true}
	}
	r := &renderer{scope: scope, mode: mode}
	r.run(parsed)
	return r.Result
}

// IsValid reports whether source has actions and parses. A condition that only searches for "{{" does not.
func (e *Engine) IsValid(source string) bool {
	if !domain.IsTemplate(source) {
		return false
	}
	_, err := e.parsed.Get(source, parseTemplate)
	return err == nil
}
