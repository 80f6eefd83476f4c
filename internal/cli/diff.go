package cli

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

type diffJSON struct {
	Files []run.FileChange `json:"files"`
	Patch string           `json:"patch,omitempty"`
}

type undoJSON struct {
	Files []run.FileChange `json:"files"`
	// Undo is the command that takes this undo back.
	Undo string `json:"undo,omitempty"`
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

func (a *app) undoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "undo ID STEP",
		Short: "Take back the edits of an agent step, and keep later ones",
		Long: "Take back the edits of an agent step, and keep later edits by anyone. If they conflict, nothing changes.\n" +
			"STEP is a step's name, a path such as 'each[2]', or the name of an earlier undo.",
		Example: "  awf undo 3f2a fix\n  awf undo 3f2a 'each[2]'",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return domain.Errorf(domain.BadUsage, "name a run and one of its steps; awf status shows which steps changed files")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			id, step, err := a.runs().FindStep(a.dir, args)
			if err != nil {
				return err
			}
			undone, err := a.engine().Undo(command.Context(), id, step)
			if err != nil {
				return err
			}
			if len(undone.Files) == 0 {
				printResult(a, undoJSON{Files: []run.FileChange{}}, "", "Nothing to take back: the files hold no edits of "+step+".")
				return nil
			}
			again := "awf undo " + undone.Arguments
			printResult(a, undoJSON{Files: undone.Files, Undo: again}, again,
				"Took back "+step+": "+run.Stat(undone.Files)+"\n"+describeFiles(undone.Files)+"To undo that: "+again)
			return nil
		},
		ValidArgsFunction: a.completeRun(),
	}
}
