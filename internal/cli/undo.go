package cli

import (
	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

type undoJSON struct {
	Files []run.FileChange `json:"files"`
	// Undo is the command that takes this undo back.
	Undo string `json:"undo,omitempty"`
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
