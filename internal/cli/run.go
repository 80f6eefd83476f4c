package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/cli/terminal"
)

func (a *app) runCommand() *cobra.Command {
	var execution executionFlags
	var dryRun, worktree bool
	var step, agent string
	var mocks []string
	command := &cobra.Command{
		Use:   "run WORKFLOW",
		Short: "Run a workflow",
		Long:  "Run a workflow, given by name, as pack/name or by the path of its file.\n--help after the name lists its inputs.",
		Example: "  awf run release -i version=1.2\n  awf run release --dry-run\n" +
			"  awf run release --step publish --mock steps.build.Output=app.tgz",
		Args: oneWorkflow,
		RunE: func(command *cobra.Command, args []string) error {
			inputs, badInput := parseInputs(execution.inputs)
			mocked, badMock := parsePairs("--mock", mocks, func(text string) string { return text })
			if err := errors.Join(badInput, badMock); err != nil {
				return err
			}
			request := engine.RunRequest{Dir: a.dir, Ref: args[0], Inputs: inputs, Only: step, Mocks: mocked, Worktree: worktree}
			request.Agent = agent
			if dryRun {
				return a.dryRun(request)
			}
			if step != "" && !command.Flags().Changed("output") && a.format != "json" {
				execution.output = terminal.Buffered
			}
			return a.watch(execution, nil, func(options engine.Options) (*engine.Report, error) {
				request.Options = options
				return a.engine().Run(command.Context(), request)
			})
		},
	}
	execution.add(command)
	flags := command.Flags()
	flags.BoolVar(&dryRun, "dry-run", false, "show the commands, and run nothing")
	flags.StringVar(&agent, "agent", "", "give the steps that name no agent the one of this `name`")
	flags.BoolVar(&worktree, "worktree", false, "work in a git worktree, and leave the result on a branch")
	flags.StringVarP(&step, "step", "s", "", "run only this `step`, and show its output")
	flags.StringArrayVarP(&mocks, "mock", "m", nil, "assume a result, as `steps.NAME.FIELD=value`")
	flags.Bool("skip-plugins", false, "do nothing, as awf runs no plugins")
	command.ValidArgsFunction = a.completeWorkflow
	completeFlag(command, "input", a.completeInput)
	completeFlag(command, "step", a.completeState)
	completeFlag(command, "breakpoint", a.completeState)
	command.SetHelpFunc(func(command *cobra.Command, args []string) {
		a.describeWorkflow(command.Flags().Arg(0))
		command.Parent().HelpFunc()(command, args)
	})
	return command
}
