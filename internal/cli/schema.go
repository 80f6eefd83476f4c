package cli

import (
	"github.com/spf13/cobra"

	"awf/internal/infrastructure/acp"
	"awf/internal/infrastructure/workspace"
)

func (a *app) schemaCommand() *cobra.Command {
	printer := func(use, short string, schema func() []byte) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, Run: func(*cobra.Command, []string) { _, _ = a.stdout.Write(schema()) }}
	}
	command := printer("schema", "Print the JSON Schema of workflow files", workspace.Schema)
	command.AddCommand(printer("acp", "Print awf's extensions of the Agent Client Protocol", acp.ExtensionCatalogue))
	return command
}
