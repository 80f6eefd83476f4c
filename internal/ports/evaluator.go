package ports

import (
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Evaluator gives meaning to templates and conditions. Its errors start with the position of the fault.
// The cost of a call depends on what the text reads, and not on how many states have run.
type Evaluator interface {
	// Text interpolates a template.
	Text(template domain.Text, scope *run.Scope) (string, error)
	// Value interpolates each domain.Text in a value, at any depth, to a string.
	Value(value domain.Value, scope *run.Scope) (domain.Value, error)
	// Script interpolates shell text, or a script that starts with #!, so that no value becomes code.
	// dir is where it will run. It fills in all but Script.File and Script.Verbatim.
	// A value that cannot be kept from altering the code is Refused.
	Script(template domain.Text, dir string, scope *run.Scope) (run.Script, error)
	// StopAtFailure returns shell text that ends at its first failing command. A script that starts with #! stays as it is.
	StopAtFailure(code string) string
	// Preview interpolates what the scope knows, and leaves the other placeholders as they are written.
	Preview(template domain.Text, scope *run.Scope) string
	// Condition evaluates when or break_when. A comparison with a field of a state that has not run is false.
	Condition(condition domain.Text, scope *run.Scope) (bool, error)
	// ReadsOutcome reports whether a condition names the Status, ExitCode, Error or ErrorKind of a state.
	ReadsOutcome(condition domain.Text, state *workflow.State) bool
	// While evaluates while or until, which may name the states of the loop's own body. Before those run, their fields are nil.
	While(condition domain.Text, scope *run.Scope) (bool, error)
	// Integer interpolates a template and evaluates the integer arithmetic in the result.
	Integer(template domain.Text, scope *run.Scope) (int, error)
	// Conform checks a value against a JSON Schema. The error says what does not match, in words that an agent can act on.
	Conform(schema domain.Text, value domain.Value) error
	// Check finds the faults of a workflow, which may be incomplete, in its conditions and schemas, and in the templates
	// of a file of steps. It is quick: every run calls it.
	Check(workflow *workflow.Workflow) domain.Diagnostics
	// UnreadInputs returns those of the names that the workflow, with the files that it names literally, does not read as inputs.
	UnreadInputs(workflow *workflow.Workflow, files WorkflowFiles, names []string) []string
	// ReadsInput reports whether a state, or the script or prompt file that it names literally, names an input or its variable.
	ReadsInput(workflow *workflow.Workflow, files WorkflowFiles, state *workflow.State, input string) bool
	// Lint finds the faults in its templates and shell text, and in the files that it names literally.
	Lint(workflow *workflow.Workflow, files WorkflowFiles) domain.Diagnostics
}
