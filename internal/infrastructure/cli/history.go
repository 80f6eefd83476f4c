package cli

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain"
)

// summaryJSON is a run in every list, and in status.
type summaryJSON struct {
	ID          string           `json:"id"`
	WorkflowID  string           `json:"workflow_id"`
	Name        string           `json:"workflow_name"`
	Workflow    string           `json:"workflow"`
	Project     string           `json:"project"`
	Status      domain.Status    `json:"status"`
	StartedAt   time.Time        `json:"started_at"`
	UpdatedAt   time.Time        `json:"updated_at"`
	CompletedAt time.Time        `json:"completed_at,omitzero"`
	Duration    int64            `json:"duration_ms"`
	CurrentStep string           `json:"current_step"`
	Progress    string           `json:"progress"`
	Error       string           `json:"error,omitempty"`
	Question    *domain.Question `json:"question,omitempty"`
}

func summarize(run domain.RunSummary) summaryJSON {
	if run.Status == domain.Running {
		run.Duration += time.Since(run.Updated)
	}
	summary := summaryJSON{
		ID: run.ID, WorkflowID: run.ID, Name: run.Name, Workflow: run.Ref, Project: run.Project, Status: run.Status,
		StartedAt: run.Started, UpdatedAt: run.Updated, Duration: run.Duration.Milliseconds(),
		CurrentStep: run.State, Progress: domain.Count(run.Steps, "step"),
	}
	if outcome := run.Outcome; outcome != nil {
		if summary.Error, summary.Question = messageOf(outcome.Error), outcome.Question; run.Status != domain.Parked {
			summary.CompletedAt = run.Updated
		}
	}
	return summary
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
	summary := summarize(run)
	if printJSON(a, summary) {
		return
	} else if a.format == "quiet" {
		fmt.Fprintln(a.stdout, run.Status)
	}
	a.printf("Run:       %s\nWorkflow:  %s\nProject:   %s\nStatus:    %s\nStarted:   %s\nDuration:  %s\nFinished:  %s\n",
		run.ID, run.Ref, run.Project, run.Status, formatTime(run.Started), formatMilliseconds(summary.Duration), summary.Progress)
	if run.Status == domain.Completed {
		return
	}
	if run.State != "" {
		a.printf("At state:  %s\n", run.State)
	}
	switch {
	case run.Status == domain.Running:
		a.hint("\nFollow it: %s", a.commandLine("logs", run.ID, "--follow"))
	case run.Outcome != nil:
		a.printf("\n%s", strings.TrimPrefix(a.explain(run.ID, run.Outcome), "awf: "))
	default:
		a.hint("\nGo on: %s", a.commandLine("resume", run.ID))
	}
}

// runs yields the runs that can be read, and warns of the others.
func (a *app) runs(filter domain.RunFilter) iter.Seq[summaryJSON] {
	return func(yield func(summaryJSON) bool) {
		for run, err := range a.engine().Journal.Runs(filter) {
			if err != nil {
				warn(err)
			} else if !yield(summarize(run)) {
				return
			}
		}
	}
}

// printRuns lists at most limit runs, or all if that is 0.
func (a *app) printRuns(filter domain.RunFilter, limit uint, empty string) {
	var runs []summaryJSON
	for run := range a.runs(filter) {
		if runs = append(runs, run); uint(len(runs)) == limit {
			break
		}
	}
	printList(a, runs, empty, "ID\tWORKFLOW\tSTATUS\tSTARTED\tDURATION\tAT STATE\tPROJECT", func(run summaryJSON) []string {
		if a.format != "quiet" && !a.verbose {
			run.ID = domain.ShortID(run.ID)
		}
		if run.Status == domain.Completed {
			run.CurrentStep = ""
		}
		return []string{run.ID, run.Workflow, string(run.Status), formatTime(run.StartedAt), formatMilliseconds(run.Duration), run.CurrentStep, run.Project}
	})
}

func (a *app) historyCommand() *cobra.Command {
	var filter domain.RunFilter
	var status, since string
	var limit uint
	var stats, here bool
	command := &cobra.Command{
		Use: "history", Short: "List runs, the latest first", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if filter.Status = domain.Status(status); status == "success" {
				filter.Status = domain.Completed
			}
			if here {
				filter.Project = a.project().Root()
			}
			if since != "" {
				if filter.Since, err = parseMoment("--since", since); err != nil {
					return err
				}
			}
			if stats {
				a.printStats(filter)
			} else {
				a.printRuns(filter, limit, "No runs found.")
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVarP(&filter.Workflow, "workflow", "w", "", "only the runs of this `workflow`")
	choiceFlag(command, flags, &status, "status", "s", "only the runs with this status", "", "completed", "success", "failed", "cancelled", "running", "parked", "interrupted")
	flags.StringVar(&since, "since", "", "only the runs since a date such as 2026-01-31, or within an `age` such as 7d")
	flags.BoolVar(&here, "here", false, "only the runs of this project")
	flags.UintVarP(&limit, "limit", "n", 20, "most runs to list, or 0 for all")
	flags.BoolVar(&stats, "stats", false, "count all the runs that match")
	completeFlag(command, "workflow", a.completeWorkflow)
	return command
}

func (a *app) printStats(filter domain.RunFilter) {
	counts := map[domain.Status]int{}
	var total int
	var ended, spent int64
	for run := range a.runs(filter) {
		counts[run.Status]++
		if total++; !run.CompletedAt.IsZero() {
			ended, spent = ended+1, spent+run.Duration
		}
	}
	stats := struct {
		Total     int   `json:"total_executions"`
		Success   int   `json:"success_count"`
		Failed    int   `json:"failed_count"`
		Cancelled int   `json:"cancelled_count"`
		Open      int   `json:"open_count"`
		Average   int64 `json:"avg_duration_ms"`
	}{total, counts[domain.Completed], counts[domain.Failed], counts[domain.Cancelled], total - int(ended), spent / max(ended, 1)}
	if !printJSON(a, stats) {
		fmt.Fprintf(a.stdout, "Runs:       %d\nCompleted:  %d\nFailed:     %d\nCancelled:  %d\nOpen:       %d\nAverage:    %s\n",
			stats.Total, stats.Success, stats.Failed, stats.Cancelled, stats.Open, formatMilliseconds(stats.Average))
	}
}

// parseMoment reads a local date, or an age. An age needs its unit: a bare 30 must not pass for seconds when days were meant.
func parseMoment(flag, text string) (time.Time, error) {
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return date, nil
	}
	for unit, days := range map[string]int{"d": 1, "w": 7} {
		if count, found := strings.CutSuffix(text, unit); found {
			if n, err := strconv.ParseUint(count, 10, 16); err == nil {
				return time.Now().AddDate(0, 0, -days*int(n)), nil
			}
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	return time.Time{}, domain.Errorf(domain.BadUsage, "%s: %q is neither an age such as 30d, 2w or 12h, nor a date such as 2026-01-31", flag, text)
}
