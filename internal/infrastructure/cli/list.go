package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/workspace"
)

type listingJSON struct {
	Name        string         `json:"name"`
	Source      string         `json:"source"`
	Path        string         `json:"path"`
	Version     string         `json:"version,omitempty"`
	Description string         `json:"description,omitempty"`
	Inputs      []domain.Input `json:"inputs,omitempty"`
	Problem     string         `json:"problem,omitempty"`
}

func (a *app) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the workflows", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			var workflows []listingJSON
			for _, found := range a.project().List() {
				workflows = append(workflows, listingJSON{found.Ref, found.Origin, found.Path, found.Version, found.Description, found.Inputs, found.Problem})
			}
			printList(a, workflows, "No workflows found. awf init writes an example.", "NAME\tSOURCE\tVERSION\tDESCRIPTION", func(w listingJSON) []string {
				if w.Problem != "" {
					w.Description = "broken: " + a.relative(w.Problem)
				}
				return []string{w.Name, w.Source, w.Version, w.Description}
			})
		},
	}
	command.AddCommand(&cobra.Command{
		Use: "prompts", Short: "List the files that an input can name as @prompts/NAME", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			printList(a, a.project().Prompts(), "No prompts found.", "NAME\tSOURCE\tBYTES\tMODIFIED", func(p workspace.PromptFile) []string {
				return []string{p.Name, p.Source, strconv.FormatInt(p.Size, 10), formatTime(p.ModTime)}
			})
		},
	})
	return command
}
