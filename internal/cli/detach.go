package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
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
