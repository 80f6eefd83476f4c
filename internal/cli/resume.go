package cli

import (
	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
)

const idHelp = "\nThe start of an id is enough. Without one, it is this project's latest "

const hereHelp = "go on in this project's directory, after the project was moved or checked out elsewhere"

const sameSecretsHelp = "confirm that the secrets in the output of earlier steps have not changed, where awf cannot check that"

func (a *app) resumeCommand() *cobra.Command {
	var execution executionFlags
	var request engine.ResumeRequest
	var list, here bool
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
			if request.Inputs, err = parseInputs(execution.inputs); err != nil {
				return err
			}
			if request.ID, err = a.runs().Find(a.dir, argument(args), request.Filter()); err != nil {
				return err
			}
			if here {
				request.Here = a.dir
			}
			return a.watchStored(execution, request.ID, func(options engine.Options) (*engine.Report, error) {
				request.Options = options
				return a.engine().Resume(command.Context(), request)
			})
		},
		ValidArgsFunction: a.completeRun(run.Failed, run.Cancelled, run.Interrupted, run.Parked),
	}
	execution.add(command)
	flags := command.Flags()
	flags.BoolVarP(&list, "list", "l", false, "list the runs that did not complete")
	flags.StringVar(&request.From, "from", "current",
		"go back to this `step`, to a path such as 'each[1]/work', or to the previous step; the first two also work on a completed run")
	flags.BoolVar(&request.Failed, "failed", false, "retry the items that failed in loops, even if the run completed")
	flags.BoolVar(&request.Restore, "restore", false, "with --from, put the files back to before the first agent step that runs again")
	flags.BoolVar(&request.Reload, "reload", false, "take the workflow's file as it is now, and keep the results of unchanged steps")
	flags.BoolVar(&request.KeepLater, "keep-later", false,
		"with --reload, keep the results that came after a step that runs again")
	flags.BoolVar(&here, "here", false, hereHelp)
	flags.BoolVar(&execution.sameSecrets, "same-secrets", false, sameSecretsHelp)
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
	a.printRuns(run.Filter{Unfinished: true}, 0, "Every run has completed.")
}
