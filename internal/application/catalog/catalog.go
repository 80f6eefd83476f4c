// Package catalog lists, loads and validates the workflows of a project, and shows its config. It runs nothing.
package catalog

import (
	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// Catalog serves one project.
type Catalog struct {
	// Dir is the absolute directory from which the project was opened.
	Dir     string
	Project ports.Project
	Packs   ports.Packs
	Prompts ports.ListPrompts
	Engine  *engine.Engine
	Runs    *runs.Service
}

// List returns every workflow that can be run by name. A broken file is listed with its Problem.
func (c *Catalog) List() []workflow.Listing {
	return c.Project.List()
}

// ListPrompts returns the files that an input can name as @prompts/NAME.
func (c *Catalog) ListPrompts() []ports.PromptFile {
	return c.Prompts()
}

// Load reads a workflow by its name or path. Beside an error, it returns as much of the workflow as it could read.
func (c *Catalog) Load(ref string) (*workflow.Workflow, error) {
	source, err := c.Project.Find(ref, nil)
	if err != nil {
		return nil, err
	}
	return c.parse(source)
}

// StoredRun is a run together with its own copy of its workflow.
type StoredRun struct {
	Workflow *workflow.Workflow
	Events   []run.Event
	Summary  run.Summary
}

// LoadRun reads the run whose id starts with prefix. If ref is set, the run must be one of that workflow.
func (c *Catalog) LoadRun(prefix, ref string) (stored StoredRun, err error) {
	stored.Events, err = c.Runs.FindEvents(c.Dir, prefix, run.Filter{})
	if err != nil {
		return stored, err
	}
	source := latestSource(stored.Events)
	if ref != "" {
		named, _ := c.Project.Find(ref, nil) // The run has its own copy, so the file may be gone.
		if ref != source.Ref && named.Path != source.Path {
			return stored, domain.Errorf(domain.BadUsage, "run %s is one of %s, and not of %s", prefix, source.Ref, ref)
		}
	}
	stored.Workflow, err = c.parse(source)
	if err != nil {
		return stored, err
	}
	stored.Summary, err = c.Runs.Summary(stored.Events[0].Run.ID)
	return stored, err
}

// LoadFromRun reads the workflow of the run whose id starts with prefix, or else of the latest unfinished run.
// Beside an error, it returns as much of the workflow as it could read.
func (c *Catalog) LoadFromRun(prefix string) (*workflow.Workflow, error) {
	events, err := c.Runs.FindEvents(c.Dir, prefix, run.Filter{Unfinished: true})
	if err != nil {
		return nil, err
	}
	return c.parse(latestSource(events))
}

func (c *Catalog) parse(source workflow.Source) (*workflow.Workflow, error) {
	wf, problems := c.Project.Parse(source)
	return wf, problems.Arrange(source).Err()
}

// latestSource returns the source that a run uses now. A resume with --reload replaces the one that it started with.
func latestSource(events []run.Event) workflow.Source {
	source := events[0].Run.Source
	for _, event := range events {
		if event.Resume != nil && event.Resume.Source != nil {
			source = *event.Resume.Source
		}
	}
	return source
}
