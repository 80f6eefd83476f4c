package values

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Unknown stands for a value that could not be computed, or that only a run can know.
type Unknown struct{}

// streamPlaceholder stands for Output or Stderr during a check.
type streamPlaceholder struct{ name string }

// CheckMember is Member for a check before the run, and returns placeholders.
// It fails on a name that no run can have, and returns a Warning for one that may have no value at this place.
func CheckMember(s *run.Scope, from Value, name string) (Value, error) {
	if stream, ok := from.(streamPlaceholder); ok {
		return nil, fmt.Errorf("%s is text, and has no field %q", stream.name, name)
	}
	r, ok := from.(Record)
	if !ok || r.kind == "env" {
		return Unknown{}, nil
	}
	value, err := r.get(name)
	switch {
	case err != nil && r.kind == "inputs":
		declared := func() []string { return workflow.InputNames(s.Workflow.Inputs) }
		return nil, Warning{&UnknownNameError{"input %q is not declared", name, declared}}
	case err != nil && r.kind == topLevel && IsNamespace(name):
		return nil, Warning{Err: err}
	case IsAbsent(err) && r.isResult(): // Only a run can tell whether a step prints JSON.
		return Unknown{}, nil
	case err != nil || r.kind == "awf" || IsRecord(value):
		return value, err
	case value == Stream(""):
		return streamPlaceholder{name}, nil
	case r.isResult() && EnumFieldNamed(name) != "":
		return EnumFieldNamed(name), nil
	}
	return Unknown{}, nil
}

// EnumField is a field of a state that holds one of a few words. During a check, it stands for that field's value.
type EnumField string

// The fields that are enums.
const (
	StatusField    EnumField = "Status"
	ErrorKindField EnumField = "ErrorKind"
)

// enumMismatch is the error for a comparison of a EnumField with text that it can never equal.
type enumMismatch struct{ error }

// IsEnumMismatch reports whether err comes from EnumField.Check.
func IsEnumMismatch(err error) bool {
	_, ok := errors.AsType[enumMismatch](err)
	return ok
}

// IsStatusName reports whether field is a spelling of Status.
func IsStatusName(field string) bool { return EnumFieldNamed(field) == StatusField }

// EnumFieldNamed returns the EnumField that a name means, or "".
func EnumFieldNamed(name string) EnumField {
	switch name {
	case "Status", "status":
		return StatusField
	case "ErrorKind", "error_kind", "errorkind":
		return ErrorKindField
	}
	return ""
}

// Check fails on text that the field can never equal. Empty text tests for no value at all.
func (f EnumField) Check(text string) error {
	words := []string{string(run.Completed), string(run.Failed), string(run.Skipped)}
	if f == ErrorKindField {
		words = run.FailureWords()
	}
	if text == "" || slices.Contains(words, text) {
		return nil
	}
	last := len(words) - 1
	return enumMismatch{fmt.Errorf("%s is %s or %s, and never %q", f, strings.Join(words[:last], ", "), words[last], text)}
}
