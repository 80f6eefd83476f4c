package workflowfile

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

const (
	whyNoOutputLimit = "output of any size is kept, on disk when it is large, and OutputPath names its file"
	whyNoRetention   = "only the latest iteration's results are ever held in memory"
)

// Parse loads a workflow and checks its structure and routes. find reads a template that the source lacks.
// Beside errors it returns as much of the workflow as it could read.
func Parse(source workflow.Source, find func(template string) (workflow.File, error)) (*workflow.Workflow, domain.Diagnostics) {
	d := newDecoder(workflow.File{Path: source.Path, Text: source.Text})
	d.templates = templates{files: maps.Clone(source.Templates), find: find}
	workflow := &workflow.Workflow{Source: source, States: map[string]*workflow.State{}}
	if root := d.parse(d.main); root != nil {
		workflowKeys().read(d, root, workflow, "the workflow")
		if len(workflow.Order) > 0 && !d.refused {
			d.settleLoopExits(workflow)
			d.problems = append(d.problems, workflow.Check()...)
		}
	}
	workflow.Source.Templates = d.templates.files
	return workflow, d.problems.Arrange(workflow.Source)
}

// Describe reads what a menu shows of a workflow. Of the states it checks only that they are YAML.
func Describe(file workflow.File) workflow.Listing {
	d := newDecoder(file)
	root := d.parse(d.main)
	var wf workflow.Workflow
	if root != nil && d.expect(root, yaml.MappingNode, "a map for the workflow") {
		listingKeys().readKnown(d, root, &wf, ignore)
		for _, name := range workflowKeys().missing(root) {
			d.errorf(root, "the workflow needs %q", name)
		}
	}
	listing := workflow.Listing{Path: file.Path, Version: wf.Version, Description: wf.Description, Inputs: wf.Inputs}
	if err := d.problems.Err(); err != nil {
		listing.Problem = err.Error()
	}
	return listing
}

// Schema returns the JSON Schema of workflow files.
func Schema() []byte {
	described := workflowKeys().schema()
	described.Schema, described.Title = "http://json-schema.org/draft-07/schema#", "awf workflow"
	document, _ := json.MarshalIndent(described, "", "  ") // A schema made of constants always has a JSON form.
	return append(document, '\n')
}

var listingKeys = sync.OnceValue(func() keys[workflow.Workflow] {
	type W = workflow.Workflow
	return keys[W]{
		field("description", plain(), func(w *W) *string { return &w.Description }, "What the workflow does. Lists and editors' menus show it."),
		field("version", plain(), func(w *W) *string { return &w.Version }, "The workflow's own version."),
		field("inputs", inputs(), func(w *W) *[]workflow.Input { return &w.Inputs }, "The values that the workflow takes."),
	}
})

var workflowKeys = sync.OnceValue(func() keys[workflow.Workflow] {
	type W = workflow.Workflow
	return slices.Concat(keys[W]{
		field("name", plain(), func(w *W) *string { return &w.Name }, "The name that runs show. The file's name is what starts it.").required(),
	}, listingKeys(), keys[W]{
		field("author", plain(), func(w *W) *string { return &w.Author }, "Who wrote it."),
		field("tags", oneOrMany(plain()), func(w *W) *[]string { return &w.Tags }, "Free labels."),
		field("outputs", listOf(output()), func(w *W) *[]workflow.Output { return &w.Outputs }, "The values that a calling workflow gets."),
		field("env", listOf(text()), func(w *W) *[]domain.Text { return &w.Env }, "Environment variables that must be set for a run to start."),
		group("hooks", keys[W]{
			field("workflow_start", hook(), func(w *W) *[]workflow.Hook { return &w.Hooks.Start }, "Runs before the first state. If it fails, so does the run."),
			field("workflow_end", hook(), func(w *W) *[]workflow.Hook { return &w.Hooks.End }, "Runs after a success terminal."),
			field("workflow_error", hook(), func(w *W) *[]workflow.Hook { return &w.Hooks.Error }, "Runs when the run fails. It can read .error."),
			field("workflow_cancel", hook(), func(w *W) *[]workflow.Hook { return &w.Hooks.Cancel }, "Runs when the run is cancelled."),
		}, "Actions around the whole run."),
		{name: "states", needed: true, read: (*decoder).states, schema: statesSchema, help: "The states by name, and the initial one."},
		{name: "plugins", read: refusePlugins, schema: ofType("object"), help: "Not supported."},
		idle[W]("output", whyNoOutputLimit),
		idle[W]("loop", whyNoRetention),
	})
})

func refusePlugins(d *decoder, n *yaml.Node, _ *workflow.Workflow) {
	if n.Kind != yaml.MappingNode {
		d.errorf(n, "plugins are not supported")
	}
	for alias, plugin := range entries(n) {
		d.errorf(alias, "plugins are not supported, and this workflow needs %q (%s)", alias.Value, domain.Format(datum(plugin, spelling)))
	}
}

func output() shape[workflow.Output] {
	type O = workflow.Output
	from := converted(text(), func(_ *decoder, _ *yaml.Node, t domain.Text) domain.Text {
		if domain.IsTemplate(t.Source) {
			return t
		}
		t.Source = strings.TrimPrefix(strings.TrimSpace(t.Source), ".")
		return enclose("{{.", t, "}}")
	})
	return object("an output", keys[O]{
		field("name", plain(), func(o *O) *string { return &o.Name }, "The name under which the caller reads it.").required(),
		field("from", from, func(o *O) *domain.Text { return &o.From }, "A path such as states.build.Output, or a template.").required(),
		field("required", boolean(), func(o *O) *bool { return &o.Required }, "Fail the call if there is no value."),
		passed[O]("description", plain(), "What it holds."),
	})
}

// enclose puts text around a Text, whose first line keeps its positions.
func enclose(before string, t domain.Text, after string) domain.Text {
	t.Source = before + t.Source + after
	t.Pos.Column = max(t.Pos.Column-len(before), 1)
	t.Block = false
	return t
}

func hook() shape[[]workflow.Hook] {
	type H = workflow.Hook
	action := shortFor(object("a hook", keys[H]{
		field("log", text(), func(h *H) *domain.Text { return &h.Log }, "A message to show."),
		field("command", text(), func(h *H) *domain.Text { return &h.Command }, "Shell text to run."),
		field("timeout", duration(time.Second), func(h *H) *time.Duration { return &h.Timeout }, "The command's limit: seconds, or a duration such as 1m30s."),
	}), func(command domain.Text) H { return H{Command: command} })
	return converted(oneOrMany(action), func(_ *decoder, _ *yaml.Node, written []H) (actions []H) {
		for _, h := range written {
			if h.Log.IsSet() {
				actions = append(actions, H{Log: h.Log})
			}
			if h.Command.IsSet() {
				actions = append(actions, H{Command: h.Command, Timeout: h.Timeout})
			}
		}
		return actions
	})
}
