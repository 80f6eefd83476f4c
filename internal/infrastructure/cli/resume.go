package cli

import (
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
				a.listUnfinished()
				return nil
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
		Run: func(*cobra.Command, []string) { a.listUnfinished() },
	}
}

func (a *app) listUnfinished() {
	a.printRuns(domain.RunFilter{Unfinished: true}, 0, "Every run has completed.")
}
