package evaluation

import (
	"errors"
	"strings"
	gotemplate "text/template"
	"text/template/parse"

	"awf/internal/domain"
)

// truth is what if, with, range, and, or and not make of a value.
func truth(value Value) bool {
	switch value := value.(type) {
	case unset:
		return false
	case record:
		return len(value.names()) > 0
	case input:
		return value.text != "" && (value.typed || !spellsFalse(value.text))
	case output:
		text := strings.TrimSpace(string(value))
		return text != "" && !spellsFalse(text)
	}
	if isNumber(value) {
		return number(value) == nil || toFloat(value) != 0
	}
	holds, _ := gotemplate.IsTrue(value)
	return holds
}

// spellsFalse reports whether text is a word for false, or zero.
func spellsFalse(text string) bool {
	spelt, isBool := domain.ParseBool(text)
	return isBool && !spelt || number(text) != nil && toFloat(text) == 0
}

// noResult is the error for what a declared state has not given: anything before it has run, or JSON that it did not print.
// A test for truth takes it as false.
type noResult struct {
	error
	// unrunField is set for a field, other than Status, of a state that has not run.
	unrunField bool
}

func (n noResult) Unwrap() error { return n.error }

// markNoResult makes a noResult of the error, if it is one, of reading fields[0] of a value.
func (r *renderer) markNoResult(from Value, fields []string, err error) error {
	if !isAbsent(err) {
		return err
	}
	parent, _ := from.(record)
	switch missing, _ := from.(unset); {
	case parent.kind == "a state":
		return noResult{error: err}
	case parent.kind == "states" && r.scope.Workflow.States[fields[0]] != nil:
		return noResult{err, len(fields) > 1 && !isStatusName(fields[1])}
	case missing.reason != nil: // index found no such state.
		return noResult{err, !isStatusName(fields[0])}
	}
	return err
}

func isNoResult(err error) bool {
	_, ok := errors.AsType[noResult](err)
	return ok
}

// isUnrunField reports whether a value stands in for a field, other than Status, of a state that has not run.
func isUnrunField(value Value) bool {
	missing, _ := value.(unset)
	reason, _ := errors.AsType[noResult](missing.reason)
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
		return isStatusName(written[strings.LastIndexByte(written, '.')+1:])
	}
	return false
}
