package run

import (
	"context"

	"awf/internal/domain"
)

// Script is shell text whose values are kept apart from its code.
type Script struct {
	// Code refers to Variables by name. If it comes from a script file it may start with #!.
	Code      string
	Variables []Variable
	// File is the script file's path, if there is one. Verbatim is set if Code is exactly that file's content.
	File     string
	Verbatim bool
	// Shown is the command with its values in place, for people. It is never run.
	Shown string
	// FailureHint is added to the error if the command fails.
	FailureHint string
}

// Variable is a shell variable that must be set before a script's code runs.
type Variable struct {
	Name  string
	Value string
	// Export is set if an inner shell, such as that of sh -c, reads it.
	Export bool
}

// Command is a script ready to run.
type Command struct {
	Script
	// Dir is absolute.
	Dir string
	// Env holds NAME=value entries laid over awf's own environment.
	Env []string
	// OwnsTimeout is set if the innermost timeout covers only this step, and so must not run while it waits for its turn.
	OwnsTimeout bool
}

// OperationRequest is an operation with its inputs interpolated.
type OperationRequest struct {
	Name   string
	Inputs domain.Values
	Dir    string
	// StatusUnread is set if the workflow never looks at status_code, so that only a failure can tell it of a 404 or 500.
	StatusUnread bool
	// NotifyBackend is the config file's default.
	NotifyBackend string
	// MergeBranch merges a branch into the tree in which the state works.
	MergeBranch func(ctx context.Context, branch string) (domain.Values, error) `json:"-"`
	// CommitEdits commits what the run's agents have changed in that tree.
	CommitEdits func(ctx context.Context, message string) (domain.Values, error) `json:"-"`
}

// SkillFolder is a skill as found on disk.
type SkillFolder struct {
	Name string
	// Dir is absolute.
	Dir string
	// Text is SKILL.md without its front matter.
	Text string
	// Files lists the other files, sorted and relative to Dir.
	Files []string
}
