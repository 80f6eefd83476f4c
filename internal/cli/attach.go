package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

func (a *app) attachCommand() *cobra.Command {
	var inputs []string
	command := &cobra.Command{
		Use:   "attach [ID]",
		Short: "Watch a run that was started elsewhere, and answer its questions",
		Long:  "Watch a run, and answer its questions. Ctrl-C leaves, and the run goes on." + idHelp + "run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			secrets, err := parseInputs(inputs)
			if err != nil {
				return err
			}
			return a.follow(command, args, executionFlags{}, engine.FollowRequest{Inputs: secrets}, terminal.CanAsk())
		},
		ValidArgsFunction: a.completeRun(run.Running, run.Parked),
	}
	command.Flags().StringArrayVarP(&inputs, "input", "i", nil, "give a secret input as `key=value`, for going on after an answer")
	return command
}

func (a *app) waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wait [ID]",
		Short: "Wait until a run ends or needs an answer",
		Long:  "Wait until a run ends, and exit with its status, or with 5 as soon as it needs an answer." + idHelp + "run.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.follow(command, args, executionFlags{onlyOutcome: true}, engine.FollowRequest{}, false)
		},
		ValidArgsFunction: a.completeRun(run.Running, run.Parked),
	}
}

// follow shows a run from the start of its latest execution, as the command that started it would have.
func (a *app) follow(command *cobra.Command, args []string, flags executionFlags, request engine.FollowRequest, asks bool) (err error) {
	if request.ID, err = a.runs().Find(a.dir, argument(args), run.Filter{}); err != nil {
		return err
	}
	events, err := a.runs().Events(request.ID)
	if err != nil {
		return err
	}
	request.Stored = events
	request.From = engine.LatestExecution(events)
	request.LeaveAtQuestion = true
	request.Refused = func(reason error) { fmt.Fprintln(os.Stderr, "awf:", display.Plain(reason.Error())) }
	flags.output = terminal.Silent
	return a.watch(flags, events[:request.From], func(options engine.Options) (*engine.Report, error) {
		request.Options = options
		if !asks {
			request.Frontend = parkingFrontend{options.Frontend}
		}
		report, err := a.engine().Follow(command.Context(), request)
		if err != nil || report.Status != run.Running || report.Question != nil {
			return report, err
		}
		if !a.noHints && a.format != "json" {
			fmt.Fprintf(os.Stderr, "\nThe run goes on. Stop it: %s\n", a.commandLine("cancel", request.ID))
		}
		return nil, exitWith(domain.ExitInterrupted)
	})
}
