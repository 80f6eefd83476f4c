package workflowfile

import (
	"slices"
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

var listingKeys = sync.OnceValue(func() keys[workflow.Workflow] {
	return keys[workflow.Workflow]{
		field("description", plainString(), func(w *workflow.Workflow) *string { return &w.Description },
			"What the workflow does. Lists and editors' menus show it."),
		field("version", plainString(), func(w *workflow.Workflow) *string { return &w.Version }, "The workflow's own version."),
		field("inputs", inputs(), func(w *workflow.Workflow) *[]workflow.Input { return &w.Inputs }, "The values that the workflow takes."),
	}
})

var workflowKeys = sync.OnceValue(func() keys[workflow.Workflow] {
	return slices.Concat(keys[workflow.Workflow]{
		field("name", plainString(), func(w *workflow.Workflow) *string { return &w.Name },
			"The name that runs show. The file's name is what starts it, and the default beside steps."),
	}, listingKeys(), keys[workflow.Workflow]{
		field("author", plainString(), func(w *workflow.Workflow) *string { return &w.Author }, "Who wrote it."),
		field("tags", oneOrMany(plainString()), func(w *workflow.Workflow) *[]string { return &w.Tags }, "Free labels."),
		field("outputs", outputs(), func(w *workflow.Workflow) *[]workflow.Output { return &w.Outputs },
			"The values that a calling workflow gets."),
		field("env", listOf(text()), func(w *workflow.Workflow) *[]domain.Text { return &w.Env },
			"Environment variables that must be set for a run to start."),
		field("budget", budget(), func(w *workflow.Workflow) *workflow.Budget { return &w.Budget },
			"What agents may spend. At a limit no new turn starts, and the run parks."),
		group("hooks", keys[workflow.Workflow]{
			field("workflow_start", hook(), func(w *workflow.Workflow) *[]workflow.Hook { return &w.Hooks.Start },
				"Runs before the first state. If it fails, so does the run."),
			field("workflow_end", hook(), func(w *workflow.Workflow) *[]workflow.Hook { return &w.Hooks.End },
				"Runs after a success terminal."),
			field("workflow_error", hook(), func(w *workflow.Workflow) *[]workflow.Hook { return &w.Hooks.Error },
				"Runs when the run fails. It can read .error."),
			field("workflow_cancel", hook(), func(w *workflow.Workflow) *[]workflow.Hook { return &w.Hooks.Cancel },
				"Runs when the run is cancelled."),
		}, "Actions around the whole run."),
		field("agent", providerList(text()), func(w *workflow.Workflow) *[]domain.Text { return &w.Agents },
			"The agent of the steps that name none, or a list in which each takes over from the one before."),
		custom("steps", stepList().schema, (*decoder).steps, "The steps, which run in order."),
		field("message", text(), func(w *workflow.Workflow) *domain.Text { return &w.Message }, "What is said after the last step."),
		custom("states", statesSchema, (*decoder).states, "The states by name, and the initial one."),
		custom("plugins", ofType("object"), refusePlugins, "Not supported."),
		noEffect[workflow.Workflow]("output", whyNoOutputLimit),
		noEffect[workflow.Workflow]("loop", whyNoRetention),
	})
})

func refusePlugins(d *decoder, n *yaml.Node, _ *workflow.Workflow) {
	if n.Kind != yaml.MappingNode {
		d.errorf(n, "plugins are not supported")
	}
	for alias, plugin := range entries(n) {
		d.errorf(alias, "plugins are not supported, and this workflow needs %q (%s)", alias.Value, domain.Format(toValue(plugin, asWritten)))
	}
}

// enclose puts text around a Text, whose first line keeps its positions.
func enclose(before string, t domain.Text, after string) domain.Text {
	t.Source = before + t.Source + after
	t.Pos.Column = max(t.Pos.Column-len(before), 1)
	t.Block = false
	return t
}

func hook() shape[[]workflow.Hook] {
	action := withShorthand(object("a hook", keys[workflow.Hook]{
		field("log", text(), func(h *workflow.Hook) *domain.Text { return &h.Log }, "A message to show."),
		field("command", text(), func(h *workflow.Hook) *domain.Text { return &h.Command }, "Shell text to run."),
		field("timeout", duration(time.Second), func(h *workflow.Hook) *time.Duration { return &h.Timeout },
			"The command's limit: seconds, or a duration such as 1m30s."),
	}), func(command domain.Text) workflow.Hook { return workflow.Hook{Command: command} })
	return transformed(oneOrMany(action), func(_ *decoder, _ *yaml.Node, written []workflow.Hook) (actions []workflow.Hook) {
		for _, h := range written {
			if h.Log.IsSet() {
				actions = append(actions, workflow.Hook{Log: h.Log})
			}
			if h.Command.IsSet() {
				actions = append(actions, workflow.Hook{Command: h.Command, Timeout: h.Timeout})
			}
		}
		return actions
	})
}
