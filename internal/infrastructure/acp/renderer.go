package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

// This file holds the wording of a run's cards and questions.

const (
	maxTitle = 120
	// narrowTitle is how much of a title a narrow panel shows. Editors do not wrap the rest.
	narrowTitle = 50
	// A card's text keeps this much of the start and of the end of its output.
	clipHead = 4 << 10
	clipTail = 8 << 10
)

// paragraphs joins the parts that are not empty, with a blank line between them.
func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func fenced(output string) string {
	if strings.TrimSpace(output) == "" {
		return ""
	}
	return markdown.Fence("", output)
}

func iterationName(progress *run.Progress) string {
	return cmp.Or(display.OneLine(progress.Item, 40), strconv.Itoa(progress.Index+1))
}

// name tells a step from its other iterations and attempts, and from the steps of other workflows.
func (c *card) name() string {
	name := c.step.State
	if c.step.Workflow != "" {
		name = engine.DisplayName(c.step.Workflow) + " › " + name
	}
	if c.item != "" {
		name += " (" + c.item + ")"
	}
	if c.step.Attempt > 1 {
		name += fmt.Sprintf(", attempt %d of %d", c.step.Attempt, c.step.MaxAttempts)
	}
	return name
}

// title returns Markdown, except for a card with a terminal, whose title editors show as plain text.
func (c *card) title() string {
	// Without a mark for its line breaks, a script would read as another command.
	detail := display.OneLine(strings.ReplaceAll(c.step.Detail, "\n", " ↵ "), maxTitle)
	progress := c.progress()
	switch {
	case c.terminal:
		return display.OneLine(c.name(), 2*maxTitle) + c.client.titleSeparator() + detail
	case c.step.State == "":
		return markdown.Text(detail)
	case c.wait != nil:
		detail = markdown.Text(c.wait.Describe(time.Now()))
	case progress != nil && c.step.FansOut:
		detail = c.node.Tally()
	case progress != nil && progress.Total < 0:
		detail = "iteration " + strconv.Itoa(progress.Index+1)
	case progress != nil:
		detail = markdown.Text(fmt.Sprintf("%d of %d (%s)", progress.Index+1, progress.Total, iterationName(progress)))
	case detail == "":
		return markdown.Text(c.name())
	case c.step.Type == workflow.ParallelType:
		detail = markdown.Text(detail) + " in parallel"
	case c.step.Type == workflow.CallType:
		detail = "workflow " + markdown.Code(detail)
	case c.step.Type == workflow.AgentType:
		detail = "agent " + markdown.Code(detail)
	default:
		detail = markdown.Code(detail)
	}
	return markdown.Text(c.name()) + c.client.titleSeparator() + detail
}

// kind is execute only with a terminal, because editors hide the text of such a card.
func (c *card) kind() string {
	switch {
	case c.terminal:
		return "execute"
	case c.step.Type == workflow.AgentType:
		return "think"
	case c.step.Type == workflow.OperationType:
		return "fetch"
	}
	return "other"
}

func (c *card) text() string {
	var command, heldText string
	if detail := c.step.Detail; c.step.Type == workflow.StepType && (len(detail) > maxTitle || strings.Contains(detail, "\n")) {
		command = markdown.Fence("sh", detail)
	}
	if c.stream != nil {
		heldText = fenced(display.Tail(c.stream.held.String(), 12, 2<<10))
	}
	return paragraphs(markdown.Text(c.step.Description), c.note, command, fenced(c.output.String()), heldText)
}

// rejected takes the place of a step's failure where the user refused its approval.
const rejected run.Status = "rejected"

func statusWord(status run.Status) string {
	if status == run.Parked {
		return "waiting"
	}
	return string(status)
}

// renderEnding returns what a finished card's title adds, because editors show every ending but a failure the same way.
func renderEnding(result *run.Result) string {
	switch {
	case result.Status == run.Completed:
		return ""
	case result.Status == run.Failed && result.ExitCode > 0:
		return fmt.Sprintf(" (exit code %d)", result.ExitCode)
	}
	return " (" + statusWord(result.Status) + ")"
}

// remarks returns plain lines that end a card: why it failed, and where the rest of its output is.
func (p *projection) remarks(c *card, result *run.Result) (lines []string) {
	if result.Error != nil {
		lines = append(lines, "Failed: "+display.Head(result.Error.Message, clipHead))
	} else if c.terminal && !result.Succeeded() {
		lines = append(lines, "The step was "+string(result.Status)+".")
	}
	if failed := len(result.FailedItems()); failed > 0 && c.step.FansOut {
		lines = append(lines, "In this loop, "+run.FailedShare(failed, len(result.Results))+".")
	}
	if hidden := c.lateFailures - shownFailures; hidden > 0 {
		lines = append(lines, "Not shown: "+display.Count(hidden, "more failed step")+".")
	}
	if !c.output.cut {
		return lines
	}
	stored := p.agent.sessions.Runs()
	if result.Output.Log != "" {
		lines = append(lines, "Full output: "+stored.LogPath(p.tree.RunID, result.Output.Log))
	}
	if result.Stderr.Log != "" {
		lines = append(lines, "Full error output: "+stored.LogPath(p.tree.RunID, result.Stderr.Log))
	}
	if result.Output.Log == "" && result.Stderr.Log == "" {
		lines = append(lines, "Full output: awf logs "+run.ShortID(p.tree.RunID))
	}
	return lines
}

func renderRemarks(lines []string) string { return markdown.Lines(strings.Join(lines, "\n")) }

func renderNotice(notice *run.Notice) string {
	if notice.Warning {
		return "**Warning:** " + markdown.Lines(notice.Text)
	}
	return markdown.Lines(notice.Text)
}

// renderAgentNotice returns the text of an agent's notice update. A member of the wrong type counts as empty.
func renderAgentNotice(update json.RawMessage) string {
	var notice struct{ Severity, Title, Description string }
	_ = json.Unmarshal(update, &notice)
	return renderNotice(&run.Notice{Warning: notice.Severity != "info", Text: notice.Title + "\n" + notice.Description})
}

// renderChecklist returns the entries of an agent's plan update. A member of the wrong type counts as empty.
func renderChecklist(update json.RawMessage) string {
	var agentPlan struct {
		Entries []struct{ Status, Content string }
	}
	_ = json.Unmarshal(update, &agentPlan)
	var lines []string
	for _, entry := range agentPlan.Entries {
		box := "- [ ] "
		if entry.Status == completed {
			box = "- [x] "
		}
		lines = append(lines, box+markdown.Text(entry.Content))
	}
	return strings.Join(lines, "\n")
}

// renderQuestion returns all that a person needs to answer, apart from how.
func (p *projection) renderQuestion(question *run.Question) string {
	var problem string
	if question.Problem != "" {
		problem = "**That did not work:** " + markdown.Lines(display.Head(question.Problem, clipHead))
	}
	if in := question.Input; in != nil {
		about := markdown.Code(in.Name) + " (" + markdown.Text(workflow.DescribeInput(*in)) + ")"
		if in.Description != "" {
			about += ": " + markdown.Lines(in.Description)
		}
		return paragraphs(problem, about)
	}
	return paragraphs(problem, markdown.Lines(question.Title), p.renderDetail(question), renderDiff(question.Diff))
}
