package run

import (
	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// Preview is what a dry run shows: every state that can be reached, the usual way first.
type Preview struct {
	WorkflowName string
	Description  string
	Inputs       domain.Values
	// Hooks holds the workflow's hooks, as lines such as "workflow_start: echo hi".
	Hooks []string `json:",omitempty"`
	Steps []PreviewStep
}

// PreviewStep is one state of a Preview. Values that only a run can know stay placeholders.
type PreviewStep struct {
	Name        string
	Type        workflow.StateType
	Description string `json:",omitempty"`
	// Command is the command, the prompt, the operation, the call, or the list of states that it runs.
	Command string   `json:",omitempty"`
	Dir     string   `json:",omitempty"`
	Approve string   `json:",omitempty"`
	Hooks   []string `json:",omitempty"`
	// Env holds the NAME=value entries of the env keys of the step and of those around it.
	Env []string `json:",omitempty"`
	// Routes holds lines such as "on success: deploy".
	Routes []string `json:",omitempty"`
}
