package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"awf/internal/infrastructure/cli/editors"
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
			all := editors.All()
			editor := all[slices.IndexFunc(all, func(e editors.Editor) bool { return e.Name == args[0] })]
			program, err := editors.Program()
			if err != nil {
				return err
			}
			if !onlyPrint && editor.File != "" {
				return a.register(editor, program, force)
			}
			if fmt.Fprint(a.stdout, editor.Snippet(program)); !onlyPrint && !a.noHints {
				fmt.Fprintln(os.Stderr, editor.Next)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&onlyPrint, "print", false, "print the settings, and change nothing")
	command.Flags().BoolVar(&force, "force", false, "make an entry that starts another program start this one")
	return command
}

func (a *app) register(editor editors.Editor, program string, force bool) error {
	registered, works, err := editor.Registered()
	changed := !works || force && registered != program
	if err == nil && changed {
		err = editor.Register(program)
	}
	switch {
	case err != nil:
		return err
	case changed:
		a.printf("Added awf to %s\n", editor.File)
	case registered != program:
		a.printf("awf is already in %s, and starts %s; --force makes that %s\n", editor.File, registered, program)
	default:
		a.printf("awf is already in %s\n", editor.File)
	}
	printJSON(a, struct {
		Path    string `json:"path"`
		Changed bool   `json:"changed"`
	}{editor.File, changed})
	a.hint("%s", editor.Next)
	return nil
}
