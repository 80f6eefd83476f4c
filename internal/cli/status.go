package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// summaryJSON describes a run, in the output of status and in every list of runs.
type summaryJSON struct {
	ID          string            `json:"id"`
	WorkflowID  string            `json:"workflow_id"`
	Name        string            `json:"workflow_name"`
	Workflow    string            `json:"workflow"`
	Project     string            `json:"project"`
	Status      run.Status        `json:"status"`
	StartedAt   time.Time         `json:"started_at"`
	UpdatedAt   time.Time         `json:"updated_at"`
	CompletedAt time.Time         `json:"completed_at,omitzero"`
	Duration    int64             `json:"duration_ms"`
	CurrentStep string            `json:"current_step"`
	Progress    string            `json:"progress"`
	Usage       *run.UsageReport  `json:"usage,omitempty"`
	Error       string            `json:"error,omitempty"`
	Question    *questionJSON     `json:"question,omitempty"`
	Loops       []runningLoopJSON `json:"running_loops,omitempty"`
	FailedLoops []run.FailedLoop  `json:"failed_loops,omitempty"`

	// waitsFor says what a live run waits for, as in "waits for an answer", or is empty.
	waitsFor string
}

func (a *app) summarize(stored run.Summary) summaryJSON {
	if stored.Status == run.Running {
		stored.Duration = stored.DurationAt(time.Now())
	}
	summary := summaryJSON{
		ID: stored.ID, WorkflowID: stored.ID, Name: stored.Name, Workflow: stored.Ref, Project: stored.Project, Status: stored.Status,
		StartedAt: stored.Started, UpdatedAt: stored.Updated, Duration: stored.Duration.Milliseconds(),
		CurrentStep: stored.State, Progress: display.Count(stored.Steps, "step"),
	}
	summary.Loops = describeRunningLoops(stored)
	summary.waitsFor = describeLiveWait(stored)
	if outcome := stored.Outcome; outcome != nil {
		summary.FailedLoops = outcome.FailedLoops
		summary.Error, summary.Question = messageOf(outcome.Error), a.describeQuestion(stored.ID, outcome.Question)
		summary.Usage = (*run.UsageReport)(outcome.Usage)
		if stored.Status != run.Parked {
			summary.CompletedAt = stored.Updated
		}
	}
	return summary
}

// standsAt returns the state at which the run stands, or "" if it has completed.
func (s summaryJSON) standsAt() string {
	if s.Status == run.Completed {
		return ""
	}
	return s.CurrentStep
}

func formatMilliseconds(n int64) string {
	return display.Duration(time.Duration(n) * time.Millisecond)
}

func (a *app) statusCommand() *cobra.Command {
	status := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show how a run stands",
		Long:  "Show how a run stands, what each step took and spent, and what went wrong. With -v, long lists are not cut." + idHelp + "run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			summary, err := a.runs().FindSummary(a.dir, argument(args), run.Filter{})
			if err != nil {
				return err
			}
			if a.format == "quiet" {
				fmt.Fprintln(a.stdout, summary.Status)
				return nil
			}
			story, err := a.runs().Story(summary)
			if err == nil {
				a.printStatus(story)
			}
			return err
		},
		ValidArgsFunction: a.completeRun(),
	}
	choiceFlag(status, status.Flags(), &a.format, "format", "f", "output format", "text", "json", "markdown", "table", "quiet")
	return status
}

func (a *app) printStatus(story *run.Story) {
	if a.format == "markdown" {
		a.printf("%s", a.storyMarkdown(story))
		return
	}
	stored, summary := story.Summary, a.describeStory(story)
	printResult(a, summary, string(stored.Status), aligned([]field{
		{"Run:", stored.ID}, {"Workflow:", stored.Ref}, {"Project:", stored.Project}, {"Status:", string(stored.Status)},
		{"Started:", formatTime(stored.Started)}, {"Duration:", formatMilliseconds(summary.Duration)},
		{"Finished:", summary.Progress}, {"Used:", story.Usage.String()}, {"At step:", summary.standsAt()},
	}))
	a.printStory(story)
	a.printLoops(stored)
	switch {
	case stored.Status == run.Completed:
	case stored.Status == run.Running && story.Question != nil:
		a.printf("\n%s", a.explainLiveQuestion(stored.ID, story.Question))
	case stored.Status == run.Running:
		a.hint("\nFollow it: %s", a.commandLine("logs", stored.ID, "--follow"))
	case stored.Outcome != nil:
		a.printf("\n%s", strings.TrimPrefix(a.explain(stored.ID, stored.Outcome), "awf: "))
	default:
		a.hint("\nGo on: %s", a.commandLine("resume", stored.ID))
	}
}

// explainSlowCancel says what awf cancel is waiting for.
func (a *app) explainSlowCancel(id string) {
	summary, err := a.runs().Summary(id)
	if err != nil || a.quiet {
		return
	}
	name := run.ShortID(id)
	if summary.State != "" {
		name += ", at step " + display.Plain(summary.State) + ","
	}
	fmt.Fprintf(os.Stderr, "Waiting for run %s to end its steps and run its workflow_cancel hooks.\n"+
		"If its awf was stopped, as by Ctrl-Z, continue it with fg.\n", name)
}

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel [ID]",
		Short: "Stop a run, wherever it was started",
		Long:  "Stop a run that is running or waiting. Its workflow_cancel hooks run, and it can be resumed." + idHelp + "such run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			id, err := a.runs().Find(a.dir, argument(args), run.Filter{Unfinished: true, Cancellable: true})
			if err == nil {
				slow := time.AfterFunc(time.Second, func() { a.explainSlowCancel(id) })
				err = a.engine().Cancel(command.Context(), id)
				slow.Stop()
			}
			if err != nil {
				return err
			}
			summary, err := a.runs().Summary(id)
			if err == nil {
				printResult(a, a.summarize(summary), "", fmt.Sprintf("Run %s of %s is %s.", run.ShortID(id), summary.Ref, summary.Status))
			}
			return err
		},
		ValidArgsFunction: a.completeRun(run.Running, run.Interrupted, run.Parked),
	}
}
