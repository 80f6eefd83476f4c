package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"awf/internal/ports"
	"awf/internal/text/display"
)

func (a *app) agentsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "agents", Short: "List the coding agents, and whether each is installed", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			agents, err := a.services().Doctor.Agents()
			if err != nil {
				return err
			}
			if a.format == "quiet" {
				agents = slices.DeleteFunc(agents, func(agent ports.Installation) bool { return !agent.Installed })
			}
			printList(a, agents, "", "AGENT\tCOMMAND\tINSTALLED", func(agent ports.Installation) []string {
				return []string{agent.Name, display.OneLine(agent.Command, 60), describeInstallation(agent)}
			})
			return nil
		},
	}
	command.AddCommand(a.trustCommand())
	return command
}

func describeInstallation(agent ports.Installation) string {
	switch {
	case agent.Installed:
		return "yes"
	case agent.Npx != "":
		return "no, npx starts it (" + agent.Install + ")"
	case agent.Install != "":
		return "no (" + agent.Install + ")"
	}
	return "no"
}
