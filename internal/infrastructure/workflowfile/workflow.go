package workflowfile

import (
	"maps"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// Parse loads a workflow and checks its structure and routes. find reads a template that the source lacks.
// Beside errors it returns as much of the workflow as it could read.
func Parse(source workflow.Source, find func(template string) (workflow.File, error)) (*workflow.Workflow, domain.Diagnostics) {
	d := newDecoder(workflow.File{Path: source.Path, Text: source.Text})
	d.templates = templates{files: maps.Clone(source.Templates), find: find, loaded: map[string]*template{}}
	wf := &workflow.Workflow{Source: source, States: map[string]*workflow.State{}}
	if root := d.parse(d.main); root != nil {
		wf.HasSteps = hasSteps(root)
		d.strict = wf.HasSteps
		workflowKeys().read(d, root, wf, "the workflow")
		d.checkForm(root)
		if wf.HasSteps && wf.Name == "" {
			wf.Name = strings.TrimSuffix(filepath.Base(source.Path), filepath.Ext(source.Path))
		}
		if len(wf.Order) > 0 && !d.limitExceeded {
			d.resolveLoopExits(wf)
			d.problems = append(d.problems, wf.Check()...)
		}
	}
	wf.Source.Templates = d.templates.files
	return wf, d.problems.Arrange(wf.Source)
}

func hasSteps(root *yaml.Node) bool {
	return lookup(root, "steps") != nil && lookup(root, "states") == nil
}

// checkForm makes sure that a workflow has either steps, or states and a name.
func (d *decoder) checkForm(root *yaml.Node) {
	if root.Kind != yaml.MappingNode || hasSteps(root) {
		return
	}
	if steps := lookup(root, "steps"); steps != nil {
		d.errorf(steps, "the workflow has both \"steps\" and \"states\"; keep one")
	}
	if agent := lookup(root, "agent"); agent != nil {
		d.warnf(agent, "agent has no effect on states, each of which names its provider")
	}
	if message := lookup(root, "message"); message != nil {
		d.warnf(message, "message has no effect beside states; give it to a terminal state")
	}
	if !isGiven(root, "states") {
		d.errorf(root, "the workflow needs \"steps\" or \"states\"")
	} else if !isGiven(root, "name") {
		d.errorf(root, "the workflow needs \"name\"")
	}
}

// Describe reads what a menu shows of a workflow. Of the states it checks only that they are YAML.
func Describe(file workflow.File) workflow.Listing {
	d := newDecoder(file)
	root := d.parse(d.main)
	var wf workflow.Workflow
	if root != nil && d.expect(root, yaml.MappingNode, "a map for the workflow") {
		listingKeys().readKnown(d, root, &wf, ignore)
		d.checkForm(root)
	}
	listing := workflow.Listing{Path: file.Path, Version: wf.Version, Description: wf.Description, Inputs: wf.Inputs}
	if err := d.problems.Err(); err != nil {
		listing.Problem = err.Error()
	}
	return listing
}
