package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) schemaCommand() *cobra.Command {
	printer := func(use, short string, schema func() []byte) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.NoArgs,
			Run: func(*cobra.Command, []string) { _, _ = a.stdout.Write(schema()) },
		}
	}
	command := printer("schema", "Print the JSON Schema of workflow files", a.program.WorkflowSchema)
	command.AddCommand(printer("acp", "Print awf's extensions of the Agent Client Protocol", a.program.ExtensionSchema))
	return command
}
