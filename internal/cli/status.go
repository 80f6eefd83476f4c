package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain/run"
)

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
