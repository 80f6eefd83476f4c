package ports

import (
	"context"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// OpenProject returns the project that an absolute directory belongs to. It is cheap, and starts no program.
type OpenProject func(dir string) Project

// Project finds and reads the files that people write. Each call sees the files as they are then.
type Project interface {
	// CheckKeys keeps the key that all projects of the user share.
	CheckKeys() CheckKeys
	// Root is the directory that holds .awf, or the one that was opened if there is none.
	Root() string
	// List returns every workflow that can be run by name, sorted by Ref. A broken file is listed with its Problem.
	List() []workflow.Listing
	// Find reads a workflow's file and none of its templates. ref is a path, pack/name or a name.
	// caller is set for call_workflow, and its pack is searched first. An unknown ref is NotFound, with the nearest name.
	Find(ref string, caller *workflow.Source) (workflow.Source, error)
	// Parse loads a source, and checks its structure and routes. It takes templates from the source, and else from
	// their files, which it adds to the workflow's Source. Beside errors it returns as much of the workflow as it could read.
	Parse(source workflow.Source) (*workflow.Workflow, domain.Diagnostics)
	// Config reads the config files.
	Config() (workflow.Config, error)
	// Prompt returns the text that an input of the form @prompts/path stands for.
	Prompt(path string) (string, error)
	// Files serves one workflow.
	Files(source workflow.Source) WorkflowFiles
	// Watch calls changed soon after List's result may have changed, until ctx ends. It returns at once.
	Watch(ctx context.Context, changed func())
}

// WorkflowFiles finds what one workflow refers to. Files are limited to 1 MiB.
type WorkflowFiles interface {
	// Dirs returns the fields of .awf.
	Dirs() map[string]string
	// Resolve implements run.WorkflowScope.Resolve.
	Resolve(kind, rest string) string
	// Template reads a script or prompt file, named absolutely, from ~/ or from the workflow's directory.
	// The text has no BOM and no CRLF, and its position has the absolute path. verbatim is set if the file had neither.
	Template(path string) (text domain.Text, verbatim bool, err error)
	// Read returns a file's exact content. A relative path starts where the workflow runs, else where its file is.
	Read(path string) (string, error)
	// Exists reports whether a path, relative to where the workflow runs, exists.
	Exists(path string) bool
	// Role returns a role's text without its front matter.
	Role(nameOrPath string) (string, error)
	// Skill reads a skill.
	Skill(skill workflow.Skill) (run.SkillFolder, error)
}
