package cli

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"awf/internal/application/catalog"
	"awf/internal/domain"
	"awf/internal/text/display"
)

func (a *app) validateCommand() *cobra.Command {
	var dir, pack string
	var strict bool
	command := &cobra.Command{
		Use:   "validate [WORKFLOW...]",
		Short: "Check workflows without running them",
		Long:  "Check workflows, given by name or path, or else all of them. Nothing is run.",
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := yamlFilesIn(dir)
			if err != nil {
				return err
			}
			selection := catalog.Selection{Refs: append(args, files...), Pack: pack, All: dir == "" && len(args) == 0}
			verdicts, err := a.catalog().Validate(selection, strict)
			if err != nil {
				return err
			}
			if a.format == "json" && len(args) == 1 && len(verdicts) == 1 {
				writeJSON(a.stdout, verdicts[0]) // One named workflow gives an object, and not a list.
			} else {
				a.printVerdicts(verdicts)
			}
			if slices.ContainsFunc(verdicts, func(v catalog.Verdict) bool { return !v.Valid }) {
				return exitWith(domain.ExitInvalid)
			}
			return nil
		},
		ValidArgsFunction: a.completeWorkflow,
	}
	command.Flags().StringVar(&dir, "dir", "", "check the YAML files in this `directory`")
	command.Flags().StringVar(&pack, "pack", "", "check the workflows of this `pack`")
	command.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	completeFlag(command, "pack", a.completePack)
	return command
}

// yamlFilesIn returns the files that --dir stands for, or none if dir is empty.
func yamlFilesIn(dir string) ([]string, error) {
	if dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, domain.Errorf(domain.NotFound, "%v", err)
	}
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && domain.HasYAMLEnding(entry.Name()) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files, nil
}

func (a *app) printVerdicts(verdicts []catalog.Verdict) {
	if printJSON(a, verdicts) {
		return
	}
	for _, v := range verdicts {
		a.printDiagnostics(a.stdout, v.Diagnostics)
		line := "✓ " + v.Workflow + " is valid"
		if !v.Valid {
			line = "✗ " + v.Workflow + " is not valid"
		}
		if len(v.Diagnostics) > 0 {
			line += ": " + display.Count(len(v.Errors), "error") + ", " + display.Count(len(v.Warnings), "warning")
		}
		a.printf("%s\n", line)
	}
}
