package session

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
	"awf/internal/text/nearest"
)

// This file words, in Markdown, what awf says in an editor outside any run.

func describeError(err error) string {
	failure := domain.Classify(err, domain.SystemFault)
	if len(failure.Diagnostics) == 0 {
		return "**Not run:** " + markdown.Lines(failure.Message)
	}
	return "**Not run:** the file has errors.\n\n" + markdown.Diagnostics(failure.Diagnostics)
}

func (m *menu) describeUnknown(project ports.Project, name string) string {
	entries := m.list(project)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.name
	}
	text, near := "There is no command "+markdown.Code("/"+display.Head(name, 80))+".", nearest.Name(name, names)
	if i := slices.IndexFunc(names, func(known string) bool { return strings.HasSuffix(known, ":"+name) }); i >= 0 {
		near = names[i]
	}
	if near != "" {
		return text + " Did you mean " + markdown.Code("/"+near) + "?"
	}
	return text + "\n\n" + describeMenu(entries)
}

func describeMenu(entries []menuEntry) string {
	var workflows, others []string
	for _, entry := range entries {
		command := entry.command()
		line := "- " + markdown.Code(strings.TrimSpace("/"+command.Name+" "+command.Hint)) + ": " + markdown.Text(display.OneLine(command.Description, 160))
		if entry.builtin != nil {
			others = append(others, line)
		} else {
			workflows = append(workflows, line)
		}
	}
	if len(workflows) == 0 {
		workflows = []string{"None yet. Run `awf init` in this project for an example, or save a file in `.awf/workflows`."}
	}
	return "**Workflows**\n\n" + strings.Join(workflows, "\n") + "\n\n**Other commands**\n\n" + strings.Join(others, "\n")
}

func describeEntry(entry *menuEntry) string {
	command := entry.command()
	parts := []string{markdown.Code(strings.TrimSpace("/" + command.Name + " " + command.Hint)), markdown.Lines(command.Description)}
	var inputs []string
	for _, in := range entry.listing.Inputs {
		line := "- " + markdown.Code(in.Name) + " (" + markdown.Text(workflow.DescribeInput(in)) + ")"
		if in.Description != "" {
			line += ": " + markdown.Text(in.Description)
		}
		inputs = append(inputs, line)
	}
	if len(inputs) > 0 {
		parts = append(parts, strings.Join(inputs, "\n"))
	}
	if path := entry.listing.Path; path != "" {
		parts = append(parts, "Defined in "+markdown.FileLink(filepath.Base(path), path, 0)+".")
	}
	return strings.Join(parts, "\n\n")
}

func describeReadings(entry *menuEntry, readings []domain.Values) string {
	lines := []string{"Which did you mean? Reply with its number, or send the command again.\n"}
	for i, reading := range readings {
		secrets := secret.Set{}.WithInputs(entry.listing.Inputs, reading)
		command := "/" + entry.name
		for _, name := range slices.Sorted(maps.Keys(reading)) {
			command += " " + name + "=" + slash.Quote(display.Head(secrets.Mask(domain.Format(reading[name])), 200))
		}
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, markdown.Code(command)))
	}
	return strings.Join(lines, "\n")
}

func describePreview(ref string, preview *run.Preview) string {
	parts := []string{"**Dry run of " + markdown.Text(engine.DisplayName(ref)) + ".** Nothing was run."}
	if len(preview.Hooks) > 0 {
		parts = append(parts, "**Hooks**", markdown.Fence("", strings.Join(preview.Hooks, "\n")))
	}
	for _, step := range preview.Steps {
		heading := "**" + markdown.Text(step.Name) + "** (" + string(step.Type) + ")"
		if step.Dir != "" {
			heading += " in " + markdown.Code(step.Dir)
		}
		if step.Approve != "" {
			heading += ", asks " + markdown.Code(step.Approve)
		}
		if step.Type == workflow.TerminalType {
			parts = append(parts, heading+": "+markdown.Text(step.Command))
			continue
		}
		parts = append(parts, heading, markdown.Fence("", strings.Join(append([]string{step.Command}, step.Hooks...), "\n")))
		if len(step.Routes) > 0 {
			parts = append(parts, markdown.Text(strings.Join(step.Routes, "; ")))
		}
	}
	return strings.Join(parts, "\n\n")
}

func describeHistory(runs []run.Summary) string {
	if len(runs) == 0 {
		return "This project has no run yet."
	}
	rows := []string{"| Run | Workflow | Status | Started | Took |", "|---|---|---|---|---|"}
	for _, summary := range runs {
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s | %s |", run.ShortID(summary.ID), markdown.Text(engine.DisplayName(summary.Ref)), summary.Status,
			summary.Started.Local().Format("Jan 2 15:04"), display.Duration(summary.Duration)))
	}
	return strings.Join(rows, "\n")
}

func describeRun(summary run.Summary) string {
	id, verb := run.ShortID(summary.ID), "is"
	if summary.Status == run.Failed || summary.Status == run.Completed {
		verb = "has"
	}
	text := fmt.Sprintf("Run `%s` of **%s** %s **%s**", id, markdown.Text(engine.DisplayName(summary.Ref)), verb, summary.Status)
	if summary.Status != run.Completed && summary.State != "" {
		text += " at " + markdown.Code(summary.State)
	}
	text += fmt.Sprintf(", after %s and %s.", display.Count(summary.Steps, "step"), display.Duration(summary.Duration))
	outcome := cmp.Or(summary.Outcome, &run.Outcome{})
	switch {
	case outcome.Question != nil:
		text += " It waits for an answer: " + markdown.Text(outcome.Question.Title)
	case outcome.Error != nil:
		text += "\n\n" + markdown.Lines(outcome.Error.Message)
	}
	if summary.Status != run.Completed && summary.Status != run.Running {
		text += "\n\nSend `/resume " + id + "` to continue it."
	}
	return text
}

func describeMissingRun(id string, err error) string {
	if domain.KindOf(err) == domain.NotFound {
		return "Run " + markdown.Code(run.ShortID(id)) + " is no longer stored."
	}
	return "Run " + markdown.Code(run.ShortID(id)) + " cannot be shown: " + markdown.Lines(err.Error())
}
