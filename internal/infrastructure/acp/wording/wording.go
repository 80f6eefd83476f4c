// Package wording words, in Markdown, what awf says in an editor outside any run.
package wording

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
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

// Markdown implements ports.Replies. Threads store its text, so a replayed reply keeps the wording that it had.
type Markdown struct{}

var _ ports.Replies = Markdown{}

// NotRun gives the error's message, or its diagnostics with links to their lines.
func (Markdown) NotRun(reason error) string {
	failure := domain.Classify(reason, domain.SystemFault)
	if len(failure.Diagnostics) == 0 {
		return "**Not run:** " + markdown.Lines(failure.Message)
	}
	return "**Not run:** the file has errors.\n\n" + markdown.Diagnostics(failure.Diagnostics)
}

// ThreadNotSaved implements ports.Replies.
func (Markdown) ThreadNotSaved(reason error) string {
	return "**This thread is not being saved:** " + markdown.Lines(reason.Error())
}

// NoDefaultAgent says how to set one, and lists the commands.
func (m Markdown) NoDefaultAgent(menu []ports.MenuEntry) string {
	return "Send one of these commands. To talk to a coding agent here, " +
		"set `default_agent: claude` (or another) in `.awf/config.yaml`.\n\n" + m.Menu(menu)
}

// AgentChanged implements ports.Replies.
func (Markdown) AgentChanged() string {
	return "The default agent has changed, so this is a new conversation."
}

// AgentNotStarted implements ports.Replies.
func (Markdown) AgentNotStarted() string {
	return "The agent was not started, because this editor gave no answer."
}

// ConversationLost implements ports.Replies.
func (Markdown) ConversationLost() string {
	return "The conversation cannot be continued. Your next message starts a new one, without what was said so far."
}

// UnknownCommand implements ports.Replies.
func (m Markdown) UnknownCommand(name, suggestion string, menu []ports.MenuEntry) string {
	text := "There is no command " + markdown.Code("/"+display.Head(name, 80)) + "."
	if suggestion != "" {
		return text + " Did you mean " + markdown.Code("/"+suggestion) + "?"
	}
	return text + "\n\n" + m.Menu(menu)
}

// usage returns a command as it is typed, with its hint.
func usage(command run.SlashCommand) string {
	return markdown.Code(strings.TrimSpace("/" + command.Name + " " + command.Hint))
}

// Menu lists the workflows, and then the built-in commands.
func (Markdown) Menu(entries []ports.MenuEntry) string {
	var workflows, others []string
	for _, entry := range entries {
		line := "- " + usage(entry.Command) + ": " + markdown.Text(display.OneLine(entry.Command.Description, 160))
		if entry.Builtin {
			others = append(others, line)
		} else {
			workflows = append(workflows, line)
		}
	}
	if len(workflows) == 0 {
		workflows = []string{"None yet. Run `awf init` in this project for an example, or save a file in `.awf/workflows`. " +
			"`awf workflow install std` adds `/std:fix`, `/std:implement`, `/std:review` and more."}
	}
	return "**Workflows**\n\n" + strings.Join(workflows, "\n") + "\n\n**Other commands**\n\n" + strings.Join(others, "\n")
}

// Command gives the usage, the description, the inputs and a link to the file.
func (Markdown) Command(entry ports.MenuEntry) string {
	parts := []string{usage(entry.Command), markdown.Lines(entry.Command.Description)}
	var inputs []string
	for _, in := range entry.Workflow.Inputs {
		line := "- " + markdown.Code(in.Name) + " (" + markdown.Text(workflow.DescribeInput(in)) + ")"
		if in.Description != "" {
			line += ": " + markdown.Text(in.Description)
		}
		inputs = append(inputs, line)
	}
	if len(inputs) > 0 {
		parts = append(parts, strings.Join(inputs, "\n"))
	}
	if path := entry.Workflow.Path; path != "" {
		parts = append(parts, "Defined in "+markdown.FileLink(filepath.Base(path), path, 0)+".")
	}
	return strings.Join(parts, "\n\n")
}

// Ambiguous lists each reading as the command that would give it.
func (Markdown) Ambiguous(command string, readings []map[string]string) string {
	lines := []string{"Which did you mean? Reply with its number, or send the command again.\n"}
	for i, reading := range readings {
		typed := "/" + command
		for _, name := range slices.Sorted(maps.Keys(reading)) {
			typed += " " + name + "=" + slash.Quote(display.Head(reading[name], 200))
		}
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, markdown.Code(typed)))
	}
	return strings.Join(lines, "\n")
}

// DryRun shows each state with its command and routes.
func (Markdown) DryRun(ref string, preview *run.Preview) string {
	parts := []string{"**Dry run of " + markdown.Text(engine.DisplayName(ref)) + ".** Nothing was run."}
	if len(preview.Hooks) > 0 {
		parts = append(parts, "**Hooks**", markdown.Fence("", strings.Join(preview.Hooks, "\n")))
	}
	for _, step := range preview.Steps {
		heading := "**" + markdown.Text(step.Name) + "** (" + string(step.Type) + ")"
		if step.Dir != "" {
			heading += " in " + markdown.Code(step.Dir)
		}
		for _, variable := range step.Env {
			heading += ", with " + markdown.Code(variable)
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

// History returns a table.
func (Markdown) History(runs []run.Summary) string {
	if len(runs) == 0 {
		return "This project has no run yet."
	}
	rows := []string{"| Run | Workflow | Status | Started | Took |", "|---|---|---|---|---|"}
	for _, summary := range runs {
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s | %s |",
			run.ShortID(summary.ID), markdown.Text(engine.DisplayName(summary.Ref)), summary.Status,
			summary.Started.Local().Format("Jan 2 15:04"), display.Duration(summary.Duration)))
	}
	return strings.Join(rows, "\n")
}

// Status also says how to resume an unfinished run.
func (Markdown) Status(summary run.Summary) string {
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
	case outcome.Question != nil && outcome.Question.Budget != nil:
		return text + " " + markdown.Text(outcome.Question.Title) + ".\n\n" +
			"Send `/resume " + id + " --budget " + outcome.Question.Budget.Raise + "` to continue it."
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

// Story puts the table of states and the incidents after the status.
func (m Markdown) Story(story *run.Story, text run.StoryText) string {
	parts := []string{m.Status(story.Summary)}
	if story.Status == run.Running && story.Question != nil {
		parts = append(parts, "It waits for an answer: "+markdown.Text(story.Question.Title))
	}
	if usage := story.Usage.String(); usage != "" {
		parts = append(parts, "Used: "+markdown.Text(usage)+".")
	}
	parts = append(parts, markdown.Table(text.Table), markdown.List(slices.Concat(text.Incidents, text.Waits)))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// NoStatus implements ports.Replies.
func (Markdown) NoStatus(reason error) string {
	return "**No status:** " + markdown.Lines(reason.Error())
}

// MissingRun tells a run that was deleted from one that is damaged.
func (Markdown) MissingRun(id string, err error) string {
	if domain.KindOf(err) == domain.NotFound {
		return "Run " + markdown.Code(run.ShortID(id)) + " is no longer stored."
	}
	return "Run " + markdown.Code(run.ShortID(id)) + " cannot be shown: " + markdown.Lines(err.Error())
}
