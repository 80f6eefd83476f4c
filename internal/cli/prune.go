package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// resumable returns the statuses that --also accepts.
func resumable() []string { return []string{"failed", "cancelled", "interrupted", "parked"} }

func (a *app) pruneCommand() *cobra.Command {
	var age string
	var also []string
	var dryRun bool
	command := &cobra.Command{
		Use:     "prune --older-than AGE",
		Short:   "Delete old completed runs, editor threads and conversations",
		Example: "  awf prune --older-than 30d\n  awf prune --older-than 90d --also failed,cancelled",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.prune(age, also, dryRun) },
	}
	command.Flags().StringVar(&age, "older-than", "", "an `age` such as 30d, 2w or 12h, or a date")
	command.Flags().StringSliceVar(&also, "also", nil, "delete runs with these `statuses` too: "+strings.Join(resumable(), ", "))
	command.Flags().BoolVar(&dryRun, "dry-run", false, "count, and delete nothing")
	completeFlag(command, "also", cobra.FixedCompletions(resumable(), noFiles))
	cobra.CheckErr(command.MarkFlagRequired("older-than"))
	return command
}

func (a *app) prune(age string, also []string, dryRun bool) error {
	before, err := parseMoment("--older-than", age)
	if err != nil {
		return err
	}
	var statuses []run.Status
	for _, word := range also {
		if !slices.Contains(resumable(), word) {
			return domain.Errorf(domain.BadUsage, "--also: %q is not one of %s", word, strings.Join(resumable(), ", "))
		}
		statuses = append(statuses, run.Status(word))
	}
	pruned, err := a.runs().Prune(before, dryRun, statuses)
	warnAll(pruned.Unreadable)
	counts := map[string]int64{
		"runs": int64(pruned.Runs), "threads": int64(pruned.Threads), "conversations": int64(pruned.Conversations),
		"bytes": pruned.Bytes, "spared": int64(pruned.Spared),
	}
	if err != nil || printJSON(a, counts) {
		return err
	}
	verb := "Deleted"
	if dryRun {
		verb = "Would delete"
	}
	a.printf("%s %s, %s and %s (%.1f MB).\n", verb, display.Count(pruned.Runs, "run"), display.Count(pruned.Threads, "thread"),
		display.Count(pruned.Conversations, "conversation"), float64(pruned.Bytes)/1e6)
	if pruned.Spared > 0 {
		a.printf("Kept %s that can be resumed; --also names the statuses to delete too.\n", display.Count(pruned.Spared, "old run"))
	}
	return nil
}
