package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/cli/acpcmd"
	"awf/internal/cli/terminal"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// executionFlags are the flags that run, resume and answer share.
type executionFlags struct {
	inputs, breakpoints []string
	output, permissions string
	budget              workflow.Budget
	yes, interactive    bool
	detach              bool
	// onlyOutcome shows how the run ends, and none of its steps.
	onlyOutcome bool
	sameSecrets bool
}

func (f *executionFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.inputs, "input", "i", nil, "give an input as `key=value`; repeat it for more")
	choiceFlag(command, flags, &f.output, "output", "o", "how to show the steps' output", terminal.Silent, terminal.Streaming, terminal.Buffered)
	choiceFlag(command, flags, &f.permissions, "permissions", "", "answer the requests of all agents",
		append([]string{""}, workflow.Policies()...)...)
	flags.Func("budget", "park at a `limit` such as cost=20, tokens=2000000 or time=8h; repeat it for more", f.budget.SetAll)
	flags.BoolVarP(&f.yes, "yes", "y", false, "say yes to every approval and review")
	flags.BoolVarP(&f.detach, "detach", "d", false, "print the run's id and return; the run goes on without this terminal")
	flags.BoolVar(&f.interactive, "interactive", false, "ask before each step")
	flags.StringSliceVarP(&f.breakpoints, "breakpoint", "b", nil, "ask only before these `steps`")
}

// watch shows a run while execute drives it, and turns its outcome into the exit status.
// earlier holds the events from before this execution.
func (a *app) watch(execution executionFlags, earlier []run.Event, execute func(engine.Options) (*engine.Report, error)) error {
	view := terminal.NewView(terminal.Settings{
		Runs: a.runs(), Output: execution.output, Plain: a.noColor, Verbose: a.verbose,
		Quiet: a.format == "quiet" || a.format == "json" || execution.onlyOutcome, StderrOnly: a.format == "json",
	})
	options := engine.Options{
		Frontend: view, Yes: execution.yes, Budget: execution.budget, Permissions: workflow.Policy(execution.permissions),
		Stepping: execution.interactive, Breakpoints: execution.breakpoints,
		AskInputs: terminal.CanAsk(), AskSecrets: terminal.CanAsk(), SameSecrets: execution.sameSecrets,
	}
	if execution.detach {
		options.Detach = true
		options.AskInputs = false
	}
	if execution.output == terminal.Streaming {
		options.Tap = view.Tap
	}
	results := newResults(view, a.runs())
	if a.format == "json" {
		options.Frontend = results
		for _, event := range earlier {
			results.apply(event)
		}
	}
	report, err := execute(options)
	view.Close()
	switch {
	case err != nil:
		return err
	case report.Status == run.Running && report.Question == nil:
		a.printGoesOn(report.ID, execution.detach)
	case a.format == "json":
		writeJSON(a.stdout, results.document(report, a.describeQuestion(report.ID, report.Question)))
		if report.Error != nil {
			return &acpcmd.ExitError{Status: report.ExitStatus, Err: report.Error}
		}
	case report.Status != run.Completed:
		fmt.Fprint(os.Stderr, display.Plain(a.explain(report.ID, &report.Outcome)))
	case execution.onlyOutcome && a.format != "quiet":
		a.printf("Run %s completed.\n", run.ShortID(report.ID))
	case len(report.FailedLoops) > 0 && a.format != "quiet":
		a.hint("Retry the failed items: %s", a.commandLine("resume", report.ID, "--failed"))
	}
	return exitWith(report.ExitStatus)
}

// watchStored is watch for a stored run, whose earlier results belong in the JSON too.
func (a *app) watchStored(execution executionFlags, id string, execute func(engine.Options) (*engine.Report, error)) (err error) {
	var earlier []run.Event
	if a.format == "json" {
		if earlier, err = a.runs().Events(id); err != nil {
			return err
		}
	}
	return a.watch(execution, earlier, execute)
}
