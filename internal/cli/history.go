package cli

import (
	"iter"
	"strconv"

	"github.com/spf13/cobra"

	"awf/internal/domain/run"
)

// runs yields the runs that can be read, and warns of the others.
func (a *app) runs(filter run.Filter) iter.Seq[summaryJSON] {
	return func(yield func(summaryJSON) bool) {
		for run, err := range a.engine().Journal.Runs(filter) {
			if err != nil {
				warn(err)
			} else if !yield(a.summarize(run)) {
				return
			}
		}
	}
}

// printRuns lists at most limit runs, or all if that is 0.
func (a *app) printRuns(filter run.Filter, limit uint, empty string) {
	var runs []summaryJSON
	for run := range a.runs(filter) {
		if runs = append(runs, run); uint(len(runs)) == limit {
			break
		}
	}
	printList(a, runs, empty, "ID\tWORKFLOW\tSTATUS\tSTARTED\tDURATION\tAT STATE\tPROJECT", func(row summaryJSON) []string {
		if a.format != "quiet" && !a.verbose {
			row.ID = run.ShortID(row.ID)
		}
		return []string{row.ID, row.Workflow, string(row.Status), formatTime(row.StartedAt), formatMilliseconds(row.Duration), row.standsAt(), row.Project}
	})
}

func (a *app) historyCommand() *cobra.Command {
	var filter run.Filter
	var status, since string
	var limit uint
	var stats, here bool
	command := &cobra.Command{
		Use: "history", Short: "List runs, the latest first", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if filter.Status = run.Status(status); status == "success" {
				filter.Status = run.Completed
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

func (a *app) printStats(filter run.Filter) {
	counts := map[run.Status]int{}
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
	}{total, counts[run.Completed], counts[run.Failed], counts[run.Cancelled], total - int(ended), spent / max(ended, 1)}
	text := aligned([]field{
		{"Runs:", strconv.Itoa(total)}, {"Completed:", strconv.Itoa(stats.Success)}, {"Failed:", strconv.Itoa(stats.Failed)},
		{"Cancelled:", strconv.Itoa(stats.Cancelled)}, {"Open:", strconv.Itoa(stats.Open)}, {"Average:", formatMilliseconds(stats.Average)},
	})
	printResult(a, stats, text, text)
}
