package workflow

import (
	"time"

	"awf/internal/domain"
)

// Source is all that is needed to load a workflow again, whatever has happened to its files.
type Source struct {
	// Ref is the name that runs it: the file's name without its ending, after "pack/" if it has a pack.
	Ref  string `json:"ref" secret:"keep"`
	Path string `json:"path" secret:"keep"`
	Text string `json:"text" secret:"source"`
	Pack string `json:"pack,omitempty" secret:"keep"`
	// Global is set if the file is the user's and not a project's: it lies in the config directory, or in a global pack.
	Global bool `json:"global,omitempty"`
	// Dir is the absolute directory in which it runs.
	Dir string `json:"dir" secret:"keep"`
	// Agent is the one that --agent gives to the steps that name none. DefaultAgent serves them if the workflow names none either.
	Agent        string `json:"agent,omitempty" secret:"keep"`
	DefaultAgent string `json:"default_agent,omitempty" secret:"keep"`
	// Templates holds the files of the templates that it uses, by name.
	Templates map[string]File `json:"templates,omitempty" secret:"names"`
	// KeptNames holds the names under which a reloaded run knows its edited steps, by the names that their text now gives them.
	KeptNames map[string]string `json:"kept_names,omitempty" secret:"keep"`
	// ActionIDs holds, for each hook that a reload has changed, the ids under which the run knows its actions.
	ActionIDs map[string][]string `json:"action_ids,omitempty" secret:"keep"`
}

// File is a file's absolute path and its text.
type File struct {
	Path string `json:"path" secret:"keep"`
	Text string `json:"text" secret:"source"`
}

// TextOf returns the text of the workflow's or a template's file, or "".
func (s Source) TextOf(path string) string {
	if path == s.Path {
		return s.Text
	}
	for _, template := range s.Templates {
		if template.Path == path {
			return template.Text
		}
	}
	return ""
}

// Workflow is a loaded workflow file, with its templates applied.
type Workflow struct {
	Source      Source
	Name        string
	Description string
	Version     string
	Author      string
	Tags        []string
	Inputs      []Input
	Outputs     []Output
	// Env names the variables that must be set.
	Env     []domain.Text
	Hooks   Hooks
	Initial domain.Text
	States  map[string]*State
	Budget  Budget
	// HasSteps is set if the file has steps in place of states. Such a workflow has no terminal: it ends after its last step.
	HasSteps bool
	// Message is the closing message of a workflow that has steps.
	Message domain.Text
	// Agents serve the steps that name no agent, in the order of preference.
	Agents []domain.Text
	// Order lists the states' names as the file does.
	Order []string
	// Passed is filled in by PassSecrets.
	Passed PassedSecrets
}

// Output is a value that a workflow gives to its caller.
type Output struct {
	Name string
	// From is a template. The loader puts braces around the short form, states.x.Output.
	From     domain.Text
	Required bool
}

// Hooks run around a whole run.
type Hooks struct {
	Start, End, Error, Cancel []Hook
}

// Hook is one action: Log or Command is set.
type Hook struct {
	Log     domain.Text
	Command domain.Text
	Timeout time.Duration
}

// Listing is what a menu shows of a workflow.
type Listing struct {
	Ref string `json:"name"`
	// Origin is "env", "local", "global" or "pack".
	Origin      string  `json:"source"`
	Path        string  `json:"path"`
	Version     string  `json:"version,omitempty"`
	Description string  `json:"description,omitempty"`
	Inputs      []Input `json:"inputs,omitempty"`
	// Problem is set if the file could not be read this far.
	Problem string `json:"problem,omitempty"`
}

// StateNoun is what messages call one of the workflow's states: "step" in a file of steps, and otherwise "state".
func (w *Workflow) StateNoun() string {
	if w.HasSteps {
		return "step"
	}
	return "state"
}
