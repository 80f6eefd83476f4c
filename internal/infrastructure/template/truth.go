package template

import (
	"errors"
	"strings"
	gotemplate "text/template"
	"text/template/parse"

	"awf/internal/domain"
	"awf/internal/infrastructure/values"
)

// truth is what if, with, range, and, or and not make of a value.
func truth(value Value) bool {
	switch value := value.(type) {
	case values.Unset:
		return false
	case values.Record:
		return len(value.Names()) > 0
	case values.LooseText:
		return value.Text != "" && (value.Typed || !spellsFalse(value.Text))
	case values.Stream:
		text := strings.TrimSpace(string(value))
		return text != "" && !spellsFalse(text)
	}
	if values.IsNumber(value) {
		return values.Number(value) == nil || values.Float(value) != 0
	}
	holds, _ := gotemplate.IsTrue(value)
	return holds
}

// spellsFalse reports whether text is a word for false, or zero.
func spellsFalse(text string) bool {
	parsed, isBool := domain.ParseBool(text)
	return isBool && !parsed || values.Number(text) != nil && values.Float(text) == 0
}

// noResultError is the error for what a declared state has not given: anything before it has run, or JSON that it did not print.
// A test for truth takes it as false.
type noResultError struct {
	error
	// unrunField is set for a field, other than Status, of a state that has not run.
	unrunField bool
}

func (n noResultError) Unwrap() error { return n.error }

// markNoResult makes a noResultError of the error, if it is one, of reading fields[0] of a value.
func (r *renderer) markNoResult(from Value, fields []string, err error) error {
	if !values.IsAbsent(err) {
		return err
	}
	switch missing, _ := from.(values.Unset); {
	case values.IsState(from):
		return noResultError{error: err}
	case values.IsStates(from) && r.scope.Workflow.States[fields[0]] != nil:
		return noResultError{err, len(fields) > 1 && !values.IsStatusName(fields[1])}
	case missing.Reason != nil: // index found no such state.
		return noResultError{err, !values.IsStatusName(fields[0])}
	}
	return err
}

func isNoResult(err error) bool {
	_, ok := errors.AsType[noResultError](err)
	return ok
}

// IsUnrunField reports whether a value stands in for a field, other than Status, of a state that has not run.
func IsUnrunField(value Value) bool {
	missing, _ := value.(values.Unset)
	reason, _ := errors.AsType[noResultError](missing.Reason)
	return reason.unrunField
}

// expectTest notes that a node is evaluated for its truth. A pipeline counts if it is a single term.
func (r *renderer) expectTest(node parse.Node) {
	if pipe, ok := node.(*parse.PipeNode); ok && len(pipe.Cmds) == 1 && len(pipe.Cmds[0].Args) == 1 {
		r.expectTest(pipe.Cmds[0].Args[0])
		return
	}
	r.tested = node
}

// isTestArgument reports whether a function only tests an argument: for its truth, or for a state's Status.
func isTestArgument(function string, argument parse.Node) bool {
	switch function {
	case "and", "or", "not":
		return true
	case "eq", "ne":
		written := argument.String()
		return values.IsStatusName(written[strings.LastIndexByte(written, '.')+1:])
	}
	return false
}
