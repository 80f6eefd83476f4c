package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain/run"
)

// printRuns lists at most limit runs, or all if that is 0.
func (a *app) printRuns(filter run.Filter, limit uint, empty string) {
	summaries, damaged := a.runs().History(filter, int(limit))
	warnAll(damaged)
	var rows []summaryJSON
	for _, summary := range summaries {
		rows = append(rows, a.summarize(summary))
	}
	printList(a, rows, empty, "ID\tWORKFLOW\tSTATUS\tSTARTED\tDURATION\tAT STATE\tPROJECT", func(row summaryJSON) []string {
		if a.format != "quiet" && !a.verbose {
			row.ID = run.ShortID(row.ID)
		}
		place := row.standsAt()
		if row.waitsFor != "" {
			place = strings.TrimSpace(place + " (" + row.waitsFor + ")")
		}
		return []string{
			row.ID, row.Workflow, string(row.Status), formatTime(row.StartedAt),
			formatMilliseconds(row.Duration), place, row.Project,
		}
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
			filter.Status = run.Status(status)
			if status == "success" {
				filter.Status = run.Completed
			}
			if here {
				filter.Project = a.catalog().Project.Root()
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
	choiceFlag(command, flags, &status, "status", "s", "only the runs with this status",
		"", "completed", "success", "failed", "cancelled", "running", "parked", "interrupted")
	flags.StringVar(&since, "since", "", "only the runs since a date such as 2026-01-31, or within an `age` such as 7d")
	flags.BoolVar(&here, "here", false, "only the runs of this project")
	flags.UintVarP(&limit, "limit", "n", 20, "most runs to list, or 0 for all")
	flags.BoolVar(&stats, "stats", false, "count all the runs that match")
	completeFlag(command, "workflow", a.completeWorkflow)
	return command
}

// statsJSON is the result of history --stats.
type statsJSON struct {
	Total     int             `json:"total_executions"`
	Completed int             `json:"success_count"`
	Failed    int             `json:"failed_count"`
	Cancelled int             `json:"cancelled_count"`
	Open      int             `json:"open_count"`
	Average   int64           `json:"avg_duration_ms"`
	Usage     run.UsageReport `json:"usage"`
}

func (a *app) printStats(filter run.Filter) {
	stats, damaged := a.runs().Stats(filter)
	warnAll(damaged)
	average := stats.AverageDuration.Milliseconds()
	text := aligned([]field{
		{"Runs:", strconv.Itoa(stats.Total)},
		{"Completed:", strconv.Itoa(stats.Completed)},
		{"Failed:", strconv.Itoa(stats.Failed)},
		{"Cancelled:", strconv.Itoa(stats.Cancelled)},
		{"Open:", strconv.Itoa(stats.Open)},
		{"Average:", formatMilliseconds(average)},
		{"Used:", stats.Usage.String()},
	})
	document := statsJSON{stats.Total, stats.Completed, stats.Failed, stats.Cancelled, stats.Open, average, run.UsageReport(stats.Usage)}
	printResult(a, document, text, text)
}
