package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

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
