package domain

import (
	"errors"
	"fmt"
)

// ErrorKind says what went wrong. It decides the exit status and the protocol error; the text of a message never does.
type ErrorKind string

// Kinds of error around a run.
const (
	BadUsage        ErrorKind = "usage"
	NotFound        ErrorKind = "not_found"
	Busy            ErrorKind = "busy"
	InvalidWorkflow ErrorKind = "invalid_workflow"
	SystemFault     ErrorKind = "system"
)

// Kinds of failure of a state.
const (
	ExecutionFailed ErrorKind = "execution"
	TimedOut        ErrorKind = "timeout"
	Denied          ErrorKind = "denied"
	NotInstalled    ErrorKind = "not_installed"
	NotSignedIn     ErrorKind = "not_signed_in"
	ProtocolFault   ErrorKind = "protocol"
	AgentExited     ErrorKind = "exited"
	Refused         ErrorKind = "refused"
	// RateLimited is an agent's usage limit or overload that outlasted the step's wait.
	RateLimited ErrorKind = "rate_limited"
	// Exhausted is a loop that reached max_iterations with work left.
	Exhausted ErrorKind = "exhausted"
	// Runaway ends the whole run, called workflows included: a state reached max_visits, or agents keep failing.
	Runaway ErrorKind = "runaway"
	// Conflict is a worktree whose changes cannot be merged.
	Conflict ErrorKind = "conflict"
	// Waiting ends a turn of another awf whose run has parked.
	Waiting ErrorKind = "waiting"
)

// Exit statuses of the awf command.
const (
	ExitUsage       = 1
	ExitInvalid     = 2
	ExitFailed      = 3
	ExitSystem      = 4
	ExitParked      = 5
	ExitInterrupted = 130
)

// Error is a classified error.
type Error struct {
	Kind        ErrorKind   `json:"kind"`
	Message     string      `json:"message"`
	Diagnostics Diagnostics `json:"diagnostics,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error of the given kind.
func Errorf(kind ErrorKind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Classify returns err with its kind, keeping the words of any wrapping. An unclassified error gets fallback.
func Classify(err error, fallback ErrorKind) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: known.Kind, Message: err.Error(), Diagnostics: known.Diagnostics}
	}
	return &Error{Kind: fallback, Message: err.Error()}
}

// KindOf returns the kind of a non-nil error; an unclassified one is a SystemFault.
func KindOf(err error) ErrorKind { return Classify(err, SystemFault).Kind }

// ExitStatus returns the status with which awf exits after an error of this kind.
func (k ErrorKind) ExitStatus() int {
	switch k {
	case BadUsage, NotFound, Busy:
		return ExitUsage
	case InvalidWorkflow:
		return ExitInvalid
	case SystemFault:
		return ExitSystem
	default:
		return ExitFailed
	}
}

// Category returns the kind as templates read it in .error.Type.
func (k ErrorKind) Category() string {
	return map[int]string{ExitUsage: "user", ExitInvalid: "workflow", ExitFailed: "execution", ExitSystem: "system"}[k.ExitStatus()]
}
