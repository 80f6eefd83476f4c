package values

import (
	"errors"
	"fmt"
	"strings"

	"awf/internal/text/nearest"
)

// OffsetError is an error at an offset of a text.
type OffsetError struct {
	Err    error
	Offset int
}

func (e OffsetError) Error() string { return e.Err.Error() }

func (e OffsetError) Unwrap() error { return e.Err }

// absentError is the error for what may exist in another run. Conditions read it as nil.
type absentError struct{ error }

func (a absentError) Unwrap() error { return a.error }

// IsAbsent reports whether err is about a value that is missing now, and may exist in another run.
func IsAbsent(err error) bool {
	_, ok := errors.AsType[absentError](err)
	return ok
}

// UnknownNameError is the error for a name that does not exist. It searches for a suggestion only when it is printed,
// because most of these errors come from tests for a key and are discarded.
type UnknownNameError struct {
	// message has a %q for the name.
	message, name string
	// Known lists the names to suggest from. It is nil for no suggestion.
	Known func() []string
}

func (u *UnknownNameError) Error() string {
	if u.Known == nil {
		return fmt.Sprintf(u.message, u.name)
	}
	return fmt.Sprintf(u.message, u.name) + nearest.Suggest(u.name, u.Known())
}

func noField(kind, name string, known []string) error {
	hint := nearest.Suggest(name, known)
	if hint == "" {
		hint = "; it has " + strings.Join(known, ", ")
	}
	return fmt.Errorf("%s has no field %q%s", kind, name, hint)
}

// Warning is a problem that does not keep a workflow from running.
type Warning struct{ Err error }

func (w Warning) Error() string { return w.Err.Error() }

func (w Warning) Unwrap() error { return w.Err }

// IsWarning reports whether err is a Warning.
func IsWarning(err error) bool {
	_, ok := errors.AsType[Warning](err)
	return ok
}
