package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

func (a *app) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the workflows", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			const empty = "No workflows found. awf init writes an example, and awf workflow install std adds the standard ones."
			printList(a, a.catalog().List(), empty, "NAME\tSOURCE\tVERSION\tDESCRIPTION", func(w workflow.Listing) []string {
				if w.Problem != "" {
					w.Description = "broken: " + a.relative(w.Problem)
				}
				return []string{w.Ref, w.Origin, w.Version, w.Description}
			})
		},
	}
	command.AddCommand(&cobra.Command{
		Use: "prompts", Short: "List the files that an input can name as @prompts/NAME", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			printList(a, a.catalog().ListPrompts(), "No prompts found.", "NAME\tSOURCE\tBYTES\tMODIFIED", func(p ports.PromptFile) []string {
				return []string{p.Name, p.Source, strconv.FormatInt(p.Size, 10), formatTime(p.ModTime)}
			})
		},
	})
	return command
}
