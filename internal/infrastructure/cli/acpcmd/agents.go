package acpcmd

import (
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/client"
)

func newAgents(env Env) *cobra.Command {
	return &cobra.Command{
		Use:   "agents",
		Short: "List the coding agents, and whether each is installed",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			config, err := env.Engine().Projects(dir).Config()
			if err != nil {
				return err
			}
			agents, mask := client.List(config.Agents), env.Engine().EnvironmentSecrets().Mask
			for i := range agents {
				agents[i].Command = mask(agents[i].Command)
			}
			if env.Format() == "json" {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(agents)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			if env.Format() != "quiet" {
				fmt.Fprintln(table, "AGENT\tCOMMAND\tINSTALLED")
			}
			for _, agent := range agents {
				if name := domain.OneLine(agent.Name, 60); env.Format() != "quiet" {
					fmt.Fprintf(table, "%s\t%s\t%s\n", name, domain.OneLine(agent.Command, 60), describeInstallation(agent))
				} else if agent.Installed {
					fmt.Fprintln(table, name)
				}
			}
			return table.Flush()
		},
	}
}

func describeInstallation(agent client.Installation) string {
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
