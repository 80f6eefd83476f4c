package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"awf/internal/cli/editors"
)

func (a *app) setupCommand() *cobra.Command {
	var onlyPrint, force bool
	command := &cobra.Command{
		Use:       "setup zed|jetbrains|neovim|emacs",
		Short:     "Add awf to an editor's settings",
		Long:      "Add awf to the settings of Zed or JetBrains, and keep all else in them.\nFor Neovim and Emacs, print the code to add.",
		ValidArgs: []string{"zed", "jetbrains", "neovim", "emacs"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			installs := slices.DeleteFunc(editors.All(), func(e editors.Editor) bool { return e.Name != args[0] })
			editor := installs[0]
			program, err := editors.Program()
			if err != nil {
				return err
			}
			if !onlyPrint && editor.File != "" {
				return a.registerAll(installs, program, force)
			}
			fmt.Fprint(a.stdout, editor.Snippet(program))
			if !onlyPrint && !a.noHints {
				fmt.Fprintln(os.Stderr, editor.Next)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&onlyPrint, "print", false, "print the settings, and change nothing")
	command.Flags().BoolVar(&force, "force", false, "make an entry that starts another program start this one")
	return command
}

// setupResult is what setup prints as JSON. Path is the first of Paths.
type setupResult struct {
	Path    string   `json:"path"`
	Paths   []string `json:"paths"`
	Changed bool     `json:"changed"`
}

// registerAll adds awf to the settings of each install of one editor.
func (a *app) registerAll(installs []editors.Editor, program string, force bool) error {
	result := setupResult{Path: installs[0].File}
	for _, editor := range installs {
		changed, err := a.register(editor, program, force)
		if err != nil {
			return err
		}
		result.Paths = append(result.Paths, editor.File)
		result.Changed = result.Changed || changed
	}
	printJSON(a, result)
	a.hint("%s", installs[0].Next)
	a.hint("For /std:fix, /std:implement, /std:review and more in every project: awf workflow install std --global")
	return nil
}

// register adds awf to one settings file, and reports whether that changed the file.
func (a *app) register(editor editors.Editor, program string, force bool) (bool, error) {
	registered, works, err := editor.Registered()
	changed := !works || force && registered != program
	if err == nil && changed {
		err = editor.Register(program)
	}
	switch {
	case err != nil:
		return false, err
	case changed:
		a.printf("Added awf to %s\n", editor.File)
	case registered != program:
		a.printf("awf is already in %s, and starts %s; --force makes that %s\n", editor.File, registered, program)
	default:
		a.printf("awf is already in %s\n", editor.File)
	}
	return changed, nil
}
