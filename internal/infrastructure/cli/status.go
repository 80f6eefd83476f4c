package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain"
)

// summaryJSON is a run in every list, and in status.
type summaryJSON struct {
	ID          string        `json:"id"`
	WorkflowID  string        `json:"workflow_id"`
	Name        string        `json:"workflow_name"`
	Workflow    string        `json:"workflow"`
	Project     string        `json:"project"`
	Status      domain.Status `json:"status"`
	StartedAt   time.Time     `json:"started_at"`
	UpdatedAt   time.Time     `json:"updated_at"`
	CompletedAt time.Time     `json:"completed_at,omitzero"`
	Duration    int64         `json:"duration_ms"`
	CurrentStep string        `json:"current_step"`
	Progress    string        `json:"progress"`
	Error       string        `json:"error,omitempty"`
	Question    *questionJSON `json:"question,omitempty"`
}

func (a *app) summarize(run domain.RunSummary) summaryJSON {
	if run.Status == domain.Running {
		run.Duration += time.Since(run.Updated)
	}
	summary := summaryJSON{
		ID: run.ID, WorkflowID: run.ID, Name: run.Name, Workflow: run.Ref, Project: run.Project, Status: run.Status,
		StartedAt: run.Started, UpdatedAt: run.Updated, Duration: run.Duration.Milliseconds(),
		CurrentStep: run.State, Progress: domain.Count(run.Steps, "step"),
	}
	if outcome := run.Outcome; outcome != nil {
		summary.Error, summary.Question = messageOf(outcome.Error), a.describeQuestion(run.ID, outcome.Question)
		if run.Status != domain.Parked {
			summary.CompletedAt = run.Updated
		}
	}
	return summary
}

// standsAt returns the state of a run that has not completed.
func (s summaryJSON) standsAt() string {
	if s.Status == domain.Completed {
		return ""
	}
	return s.CurrentStep
}

func formatMilliseconds(n int64) string {
	return domain.FormatDuration(time.Duration(n) * time.Millisecond)
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [ID]",
		Short: "Show how a run stands",
		Long:  "Show how a run stands." + idHelp + "run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			id, err := a.engine().FindRun(a.dir, argument(args), domain.RunFilter{})
			if err != nil {
				return err
			}
			run, err := a.engine().Journal.Summary(id)
			if err == nil {
				a.printStatus(run)
			}
			return err
		},
		ValidArgsFunction: a.completeRun(),
	}
}

func (a *app) printStatus(run domain.RunSummary) {
	summary := a.summarize(run)
	printResult(a, summary, string(run.Status), aligned([]field{
		{"Run:", run.ID}, {"Workflow:", run.Ref}, {"Project:", run.Project}, {"Status:", string(run.Status)},
		{"Started:", formatTime(run.Started)}, {"Duration:", formatMilliseconds(summary.Duration)},
		{"Finished:", summary.Progress}, {"At state:", summary.standsAt()},
	}))
	switch {
	case run.Status == domain.Completed:
	case run.Status == domain.Running:
		a.hint("\nFollow it: %s", a.commandLine("logs", run.ID, "--follow"))
	case run.Outcome != nil:
		a.printf("\n%s", strings.TrimPrefix(a.explain(run.ID, run.Outcome), "awf: "))
	default:
		a.hint("\nGo on: %s", a.commandLine("resume", run.ID))
	}
}

// explainSlowCancel says what awf cancel is waiting for.
func (a *app) explainSlowCancel(id string) {
	run, err := a.engine().Journal.Summary(id)
	if err != nil || a.quiet {
		return
	}
	name := domain.ShortID(id)
	if run.State != "" {
		name += ", at state " + domain.Plain(run.State) + ","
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
			id, err := a.engine().FindRun(a.dir, argument(args), domain.RunFilter{Unfinished: true, Cancellable: true})
			if err == nil {
				slow := time.AfterFunc(time.Second, func() { a.explainSlowCancel(id) })
				err = a.engine().Cancel(command.Context(), id)
				slow.Stop()
			}
			if err != nil {
				return err
			}
			run, err := a.engine().Journal.Summary(id)
			if err == nil {
				printResult(a, a.summarize(run), "", fmt.Sprintf("Run %s of %s is %s.", domain.ShortID(id), run.Ref, run.Status))
			}
			return err
		},
		ValidArgsFunction: a.completeRun(domain.Running, domain.Interrupted, domain.Parked),
	}
}
