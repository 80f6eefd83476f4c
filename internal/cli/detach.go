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

// detachedCommandName is the hidden command that is the process of a detached run.
const detachedCommandName = "__detached"

// DetachedArgs returns the arguments of the process of a detached run. All else reaches it through its standard input.
func (s Settings) DetachedArgs() []string {
	args := []string{detachedCommandName}
	if s.Storage != "" {
		args = append(args, "--storage="+s.Storage)
	}
	if s.ConfigFile != "" {
		args = append(args, "--config="+s.ConfigFile)
	}
	return args
}

func (a *app) detachedCommand() *cobra.Command {
	return &cobra.Command{
		Use: detachedCommandName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.engine().ServeDetached(command.Context(), os.Stdin, os.Stdout, a.commandLine)
		},
	}
}

// goesOnJSON describes a run that another process holds.
type goesOnJSON struct {
	ID     string     `json:"workflow_id"`
	Status run.Status `json:"status"`
}

// printGoesOn reports that a run goes on in another process. Standard output gets only the id, for scripts.
func (a *app) printGoesOn(id string, detached bool) {
	printResult(a, goesOnJSON{id, run.Running}, id, id)
	if config, err := a.catalog().Project.Config(); err == nil && detached && engine.NotifyProblem(config) != "" {
		fmt.Fprintln(os.Stderr, "warning: this run will send no notification:", engine.NotifyProblem(config))
	}
	if a.format != "json" && a.format != "quiet" && !a.noHints {
		fmt.Fprint(os.Stderr, aligned([]field{
			{"Watch it:", a.commandLine("attach", id)},
			{"Wait for it:", a.commandLine("wait", id)},
			{"Stop it:", a.commandLine("cancel", id)},
		}))
	}
}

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

// explainLiveQuestion says what a live run waits for.
func (a *app) explainLiveQuestion(id string, question *run.Question) string {
	text := fmt.Sprintf("The run waits for an answer (%s): %s\n%s", question.Kind, question.Title, terminal.Quote(question.Detail))
	if a.noHints {
		return text
	}
	hints := a.answerHints(id, question)
	return text + aligned(append(hints, field{"Be asked in a terminal:", a.commandLine("attach", id)}, field{"Give up:", a.commandLine("cancel", id)}))
}
