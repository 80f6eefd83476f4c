package cli

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/cli/terminal"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

type diffJSON struct {
	Files []run.FileChange `json:"files"`
	Patch string           `json:"patch,omitempty"`
}

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	command := &cobra.Command{
		Use:     "diff [ID] [STEP]",
		Short:   "Print what a run's agents changed, as a patch",
		Long:    "Print what a run's agent steps changed, or one of them, as a patch that git apply takes." + idHelp + "run.",
		Example: "  awf diff --stat\n  awf diff fix\n  awf diff 3f2a 'each[2]/fix'",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			id, step, err := a.runs().FindStep(a.dir, args)
			if err != nil {
				return err
			}
			diff, err := a.engine().Diff(command.Context(), id, step)
			if err != nil {
				return err
			}
			return a.printDiff(diff, stat)
		},
		ValidArgsFunction: a.completeRun(),
	}
	command.Flags().BoolVar(&stat, "stat", false, "list the files and count their lines")
	return command
}

func (a *app) printDiff(diff *engine.Diff, stat bool) error {
	for _, warning := range diff.Warnings {
		warn(errors.New(warning))
	}
	document := diffJSON{Files: append([]run.FileChange{}, diff.Files...)}
	if stat {
		printResult(a, document, run.Stat(diff.Files), describeFiles(diff.Files)+run.Stat(diff.Files))
		return nil
	}
	// A patch for a file or a pipe must stay exact. One for a person must not control the terminal.
	forPerson := a.format != "json" && terminal.IsTerminal(os.Stdout)
	if a.format != "json" && !forPerson {
		return diff.WritePatch(a.stdout, true)
	}
	var patch strings.Builder
	if err := diff.WritePatch(&patch, !forPerson); err != nil {
		return err
	}
	document.Patch = patch.String()
	if printJSON(a, document) {
		return nil
	}
	_, err := io.WriteString(a.stdout, terminal.Patch(document.Patch, !a.noColor && terminal.HasColor(os.Stdout)))
	return err
}

func describeFiles(files []run.FileChange) string {
	var text strings.Builder
	for _, file := range files {
		text.WriteString("  " + strings.ReplaceAll(display.Literal(file.String()), "\n", `\n`) + "\n")
	}
	return text.String()
}
