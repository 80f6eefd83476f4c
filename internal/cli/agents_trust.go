package cli

import (
	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/text/display"
)

func (a *app) trustCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trust NAME", Short: "Let an agent that this project's config defines serve any workflow or command", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := a.catalog().Project.Config()
			if err != nil {
				return err
			}
			name, definition := args[0], config.Agents[args[0]]
			if !definition.FromProject {
				return domain.Errorf(domain.NotFound, "this project's config defines no agent %q, and no other agent needs your trust", name)
			}
			if err := a.engine().TrustAgent(name, &definition); err != nil {
				return err
			}
			program := a.engine().TrustQuestion(name, &definition).Detail
			text := "Trusted " + display.Literal(name) + " in this project: " + program + "\n"
			printResult(a, map[string]string{"name": name, "command": program}, "", text)
			return nil
		},
	}
}
