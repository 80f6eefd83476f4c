// Package testcase describes the tests of a workflow: what each case pretends, and what it expects.
package testcase

import (
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// File is one test file.
type File struct {
	Source workflow.Source
	// Workflow names the workflow under test as its author wrote it. Ref is what finds it, which in a pack is its path.
	Workflow domain.Text
	Ref      string
	Cases    []Case
}

// Case is one run of the workflow in which nothing really runs but the steps in Real.
type Case struct {
	Name   domain.Text
	Inputs domain.Values
	// Env is laid over awf's own environment.
	Env     map[string]string
	Stubs   []ForStep[[]Stub]
	Answers []ForStep[[]string]
	Real    []domain.Text
	Expect  Expectation
}

// ForStep is a value that is about one step. A step of a called workflow is named CALL/STEP, and a step's check STEP.check.
type ForStep[T any] struct {
	Step  domain.Text
	Value T
}

// Stub is what one run of a step gives. The zero value is a success with no output.
type Stub struct {
	Output, Stderr string
	ExitCode       int
	// Replies are an agent's replies to the successive turns of one visit, in place of Output.
	Replies []string
	// Error and ErrorKind make the step fail for another reason than its exit code.
	Error, ErrorKind string
	// Response holds the outputs of an operation or a call.
	Response domain.Values
	// Branch, Diff and Files stand for what the step changed.
	Branch, Diff string
	Files        []string
}

// Expectation is what must be true after a case has run.
type Expectation struct {
	// Status is "" if the case does not say. The run must then complete.
	Status run.Status
	// Ran lists steps in the order in which they ran. Others may have run between them.
	Ran    []domain.Text
	NotRan []domain.Text
	// Text holds pieces that a step's command or prompt must contain.
	Text    []ForStep[[]string]
	Outputs []ForStep[string]
	// Message is a piece of the run's closing message or error.
	Message string
}

// IsEmpty reports whether nothing is expected, so that the case could not tell a right run from a wrong one.
func (e Expectation) IsEmpty() bool {
	return e.Status == "" && e.Message == "" && len(e.Ran)+len(e.NotRan)+len(e.Text)+len(e.Outputs) == 0
}

// StepNames returns each place where the case names a step.
func (c *Case) StepNames() []*domain.Text {
	names := append(steps(c.Stubs), steps(c.Answers)...)
	for _, list := range [][]domain.Text{c.Real, c.Expect.Ran, c.Expect.NotRan} {
		for i := range list {
			names = append(names, &list[i])
		}
	}
	return append(names, steps(c.Expect.Text)...)
}

func steps[T any](entries []ForStep[T]) (names []*domain.Text) {
	for i := range entries {
		names = append(names, &entries[i].Step)
	}
	return names
}

// Nth returns the value for the nth use of a step, counted from 0. The last value repeats.
func Nth[T any](entries []ForStep[[]T], step string, n int) (value T, found bool) {
	for _, entry := range entries {
		if entry.Step.Source == step && len(entry.Value) > 0 {
			return entry.Value[min(n, len(entry.Value)-1)], true
		}
	}
	return value, false
}

// OnlyChangesFiles reports whether the stub says nothing but what the step changed.
func (s Stub) OnlyChangesFiles() bool {
	return s.Output+s.Stderr+s.Error+s.ErrorKind == "" && s.ExitCode == 0 && s.Replies == nil && s.Response == nil
}
