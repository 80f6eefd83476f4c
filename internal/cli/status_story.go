package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"awf/internal/application/runs"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

// How many states and incidents awf status shows without -v: on a screen, and on a page of Markdown.
const (
	screenStates    = 12
	screenIncidents = 5
	pageStates      = 50
	pageIncidents   = 20
)

// statusJSON is the result of awf status.
type statusJSON struct {
	summaryJSON
	Waiting          *waitingJSON     `json:"waiting,omitempty"`
	States           []stateStoryJSON `json:"steps"`
	Incidents        []run.Incident   `json:"events,omitempty"`
	EarlierIncidents int              `json:"earlier_events,omitempty"`
}

// waitingJSON says what a run waits for now.
type waitingJSON struct {
	// For is "answer", "budget", "limit" or "retry".
	For     string    `json:"for"`
	State   string    `json:"state,omitempty"`
	Text    string    `json:"text"`
	Until   time.Time `json:"until,omitzero"`
	Command string    `json:"command,omitempty"`
}

type stateStoryJSON struct {
	Name     string             `json:"name"`
	Workflow string             `json:"workflow,omitempty"`
	Type     workflow.StateType `json:"type"`
	Depth    int                `json:"depth"`
	Status   run.Status         `json:"status"`
	Duration int64              `json:"duration_ms"`
	Visits   int                `json:"runs"`
	Failed   int                `json:"failed"`
	Attempts int                `json:"attempts"`
	Agents   []string           `json:"agents,omitempty"`
	Usage    run.UsageReport    `json:"usage,omitzero"`
	Files    []run.FileChange   `json:"files,omitempty"`
}

func (a *app) describeStory(story *run.Story) statusJSON {
	status := statusJSON{
		summaryJSON: a.summarize(story.Summary), States: []stateStoryJSON{},
		Incidents: story.Incidents, EarlierIncidents: story.EarlierIncidents,
	}
	status.Usage = new(run.UsageReport(story.Usage))
	status.Question = a.describeQuestion(story.ID, story.Question)
	status.Waiting = describeWaiting(story, status.Question)
	for _, state := range story.States {
		status.States = append(status.States, stateStoryJSON{
			Name: state.Name, Workflow: state.Workflow, Type: state.Type, Depth: state.Depth, Status: state.Status,
			Duration: state.Duration.Milliseconds(), Visits: state.Visits, Failed: state.Failed, Attempts: state.Attempts,
			Agents: state.Agents, Usage: run.UsageReport(state.Usage), Files: state.Files,
		})
	}
	return status
}

// describeWaiting returns nil for a run that waits for nothing. What needs a person comes before what ends by itself.
func describeWaiting(story *run.Story, question *questionJSON) *waitingJSON {
	if question != nil {
		waiting := &waitingJSON{For: "answer", State: question.State, Text: question.Title, Command: question.Command}
		if question.Budget != nil {
			waiting.For = "budget"
		}
		return waiting
	}
	waits := story.Waits()
	if story.Status != run.Running || len(waits) == 0 {
		return nil
	}
	waiting := &waitingJSON{For: "retry", State: waits[0].State, Text: waits[0].Describe(time.Now()), Until: waits[0].Until}
	if story.Limited {
		waiting.For = "limit"
	}
	return waiting
}

func (a *app) wordStory(story *run.Story, maxStates, maxIncidents int) run.StoryText {
	if a.verbose {
		maxStates, maxIncidents = math.MaxInt, math.MaxInt
	}
	return runs.WordStory(story, maxStates, maxIncidents, time.Now())
}

// printStory prints the states and incidents of a run, and what it waits for by the clock.
func (a *app) printStory(story *run.Story) {
	text := a.wordStory(story, screenStates, screenIncidents)
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for i, row := range text.Table {
		line := strings.Join(row, "\t")
		if i == 0 {
			line = strings.ToUpper(line)
		}
		fmt.Fprintln(columns, line)
	}
	_ = columns.Flush() // A strings.Builder cannot fail.
	var rows []string
	for row := range strings.Lines(table.String()) {
		rows = append(rows, strings.TrimRight(row, " \n"))
	}
	for _, lines := range [][]string{rows, text.Incidents, text.Waits} {
		if len(lines) > 0 {
			a.printf("\n%s\n", strings.Join(lines, "\n"))
		}
	}
}

// storyMarkdown returns a run's story for a pull request or the summary of a CI job.
func (a *app) storyMarkdown(story *run.Story) string {
	status, text := a.describeStory(story), a.wordStory(story, pageStates, pageIncidents)
	facts := display.Count(story.Steps, "step") + " in " + formatMilliseconds(status.Duration)
	if usage := story.Usage.String(); usage != "" {
		facts += ", " + usage
	}
	parts := []string{
		"### " + markdown.Text(story.Ref) + ": " + string(story.Status),
		fmt.Sprintf("Run `%s`, started %s: %s.", run.ShortID(story.ID), formatTime(story.Started), markdown.Text(facts)),
		markdown.Table(text.Table), markdown.List(text.Incidents), markdown.List(text.Waits),
	}
	var next string
	switch {
	case status.Question != nil:
		parts = append(parts, "**The run waits:** "+markdown.Text(display.OneLine(status.Question.Title, 500)))
		next = status.Question.Command
	case status.Error != "":
		parts = append(parts, "**The run failed:** "+markdown.Text(display.OneLine(status.Error, 500)))
		if culprit := story.Outcome.Culprit; culprit != nil && culprit.Tail != "" {
			parts = append(parts, markdown.Fence("", culprit.Tail))
		}
		next = a.commandLine("resume", story.ID)
	case story.Status == run.Completed && len(status.FailedLoops) > 0:
		next = a.commandLine("resume", story.ID, "--failed")
	case story.Status != run.Completed && story.Status != run.Running:
		next = a.commandLine("resume", story.ID)
	}
	if next != "" && !a.noHints {
		parts = append(parts, "Go on: "+markdown.Code(next))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + "\n"
}
