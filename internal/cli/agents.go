package cli

import (
	"github.com/spf13/cobra"

	"awf/internal/infrastructure/acp/client"
	"awf/internal/ports"
	"awf/internal/text/display"
)

func (a *app) agentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "agents", Short: "List the coding agents, and whether each is installed", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			config, err := a.project().Config()
			if err != nil {
				return err
			}
			var agents []ports.Installation
			for _, agent := range client.List(config.Agents) {
				if agent.Command = a.engine().EnvironmentSecrets().WithAgents(config.Agents).Mask(agent.Command); agent.Installed || a.format != "quiet" {
					agents = append(agents, agent)
				}
			}
			printList(a, agents, "", "AGENT\tCOMMAND\tINSTALLED", func(agent ports.Installation) []string {
				return []string{agent.Name, display.OneLine(agent.Command, 60), describeInstallation(agent)}
			})
			return nil
		},
	}
	cmd.AddCommand(a.trustCommand())
	return cmd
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
