package cli

import (
	"time"

	"github.com/spf13/cobra"

	"awf/internal/application"
	"awf/internal/domain"
)

const idHelp = "\nThe start of an id is enough. Without one, it is this project's latest "

func (a *app) resumeCommand() *cobra.Command {
	var life lifeFlags
	var request application.ResumeRequest
	var list bool
	command := &cobra.Command{
		Use:   "resume [ID]",
		Short: "Continue a failed, cancelled, interrupted or waiting run",
		Long:  "Continue a run where it stood. No finished step runs twice." + idHelp + "unfinished run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if list {
				return a.listUnfinished()
			}
			if request.Inputs, err = parseInputs(life.inputs); err != nil {
				return err
			}
			if request.ID, err = a.engine().FindRun(a.dir, argument(args), domain.RunFilter{Unfinished: true}); err != nil {
				return err
			}
			var earlier []domain.Event
			if a.format == "json" {
				if earlier, err = a.engine().Journal.Read(request.ID); err != nil {
					return err
				}
			}
			return a.watch(life, earlier, func(options application.Options) (*application.Report, error) {
				request.Options = options
				return a.engine().Resume(command.Context(), request)
			})
		},
		ValidArgsFunction: a.completeRun(domain.Failed, domain.Cancelled, domain.Interrupted, domain.Parked),
	}
	life.add(command)
	flags := command.Flags()
	flags.BoolVarP(&list, "list", "l", false, "list the runs that did not complete")
	flags.StringVar(&request.From, "from", "current", "go back to this `state`, or to the previous one")
	flags.BoolVar(&request.Reload, "reload", false, "take the workflow's file as it is now, and keep the results of unchanged steps")
	completeFlag(command, "input", a.completeInput)
	completeFlag(command, "from", a.completeState)
	completeFlag(command, "breakpoint", a.completeState)
	return command
}

func (a *app) resumeListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "resume-list", Short: "List the runs that did not complete", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listUnfinished() },
	}
}

func (a *app) listUnfinished() error {
	a.printRuns(domain.RunFilter{Unfinished: true}, 0, "Every run has completed.")
	return nil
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
				err = a.engine().Cancel(command.Context(), id)
			}
			if err != nil {
				return err
			}
			run, err := a.engine().Journal.Summary(id)
			if err == nil && !printJSON(a, summarize(run)) {
				a.printf("Run %s of %s is %s.\n", domain.ShortID(id), run.Ref, run.Status)
			}
			return err
		},
		ValidArgsFunction: a.completeRun(domain.Running, domain.Interrupted, domain.Parked),
	}
}

func formatTime(moment time.Time) string { return moment.Local().Format(time.DateTime) }
