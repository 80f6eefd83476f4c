// Package packcmd is the command awf workflow, which manages packs.
package packcmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/packs"
	"awf/internal/infrastructure/workspace"
)

// Env is what the command needs of the root command. The functions are called only after flags are parsed.
type Env struct {
	Project func() *workspace.Project
	// Format returns text, json, table or quiet.
	Format  func() string
	Version string
}

// New returns the command.
func New(env Env) *cobra.Command {
	root := command("workflow", "Install and manage workflow packs", 0, -1, func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return domain.Errorf(domain.BadUsage, "unknown command %q for %q%s", args[0], cmd.CommandPath(), domain.Suggest(args[0], names))
	})
	root.Aliases = []string{"wf"}
	list := command("list", "List the installed packs", 0, 0, env.list)
	list.Aliases = []string{"ls"}
	root.AddCommand(env.installCommand(), list, env.updateCommand(),
		env.takesPack(command("info NAME", "Describe a pack", 1, 1, env.info)),
		env.takesPack(command("remove NAME", "Delete a pack", 1, 1, env.remove)),
		command("search [WORDS]", "Find packs on GitHub", 0, -1, env.search))
	return root
}

// command takes from fewest to most arguments; a negative most is no limit.
func command(use, short string, fewest, most int, run func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < fewest || most >= 0 && len(args) > most {
				return domain.Errorf(domain.BadUsage, "usage: %s", cmd.UseLine())
			}
			if err := run(cmd, args); err != nil {
				return domain.Classify(err, domain.SystemFault)
			}
			return nil
		},
	}
}

func (e Env) manager() packs.Manager { return packs.Manager{Project: e.Project(), Version: e.Version} }

func (e Env) takesPack(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, pack := range e.Project().Packs() {
			if len(args) == 0 && workspace.IsPackName(pack.Name) && !slices.Contains(names, pack.Name) {
				names = append(names, pack.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

func (e Env) installCommand() *cobra.Command {
	var global, force bool
	cmd := command("install SOURCE", "Install a pack from owner/repo[@version], a directory, a .tar.gz or a git URL", 1, 1,
		func(cmd *cobra.Command, args []string) error {
			done, err := e.manager().Install(cmd.Context(), args[0], global, force)
			if err != nil {
				return err
			}
			return e.show(cmd, done, view{rows: [][]string{{done.Name}}, text: describe("Installed", done)})
		})
	cmd.ValidArgsFunction = nil
	cmd.Flags().BoolVar(&global, "global", false, "install for all projects")
	cmd.Flags().BoolVar(&force, "force", false, "replace a pack of the same name")
	return cmd
}

func describe(verb string, done packs.Installed) string {
	if !done.Changed {
		return fmt.Sprintf("%s %s is up to date\n", done.Name, done.Version)
	}
	text := fmt.Sprintf("%s %s %s from %s in %s\n", verb, done.Name, done.Version, done.Source, done.Dir)
	for _, warning := range done.Warnings {
		text += "Warning: " + warning + "\n"
	}
	return text
}

func (e Env) updateCommand() *cobra.Command {
	var all bool
	cmd := command("update [NAME]", "Fetch a pack again from where it came", 0, 1, func(cmd *cobra.Command, args []string) error {
		if all == (len(args) == 1) {
			return domain.Errorf(domain.BadUsage, "name a pack, or pass --all")
		}
		if all {
			return e.update(cmd, slices.DeleteFunc(e.Project().Packs(), func(p workspace.Pack) bool { return p.State.Source.Repository == "" }))
		}
		pack, err := e.manager().Find(args[0])
		if err != nil {
			return err
		}
		return e.update(cmd, []workspace.Pack{pack})
	})
	cmd.Flags().BoolVar(&all, "all", false, "update every pack that has a source")
	return e.takesPack(cmd)
}

func (e Env) update(cmd *cobra.Command, chosen []workspace.Pack) error {
	results, shown := []packs.Installed{}, view{empty: "No pack has a source to update from."}
	var failures []error
	for _, pack := range chosen {
		done, err := e.manager().Update(cmd.Context(), pack)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		results, shown.rows = append(results, done), append(shown.rows, []string{done.Name})
		shown.text += describe("Updated", done)
	}
	if len(results) > 0 || len(failures) == 0 {
		failures = append(failures, e.show(cmd, results, shown))
	}
	return errors.Join(failures...)
}

func (e Env) remove(cmd *cobra.Command, args []string) error {
	pack, err := e.manager().Find(args[0])
	if err == nil {
		err = packs.Remove(pack)
	}
	if err != nil {
		return err
	}
	return e.show(cmd, summarize(pack), view{rows: [][]string{{pack.Name}}, text: "Removed " + pack.Dir + "\n"})
}

func (e Env) search(cmd *cobra.Command, words []string) error {
	found, err := packs.Search(cmd.Context(), words)
	if err != nil {
		return err
	}
	shown := view{header: "REPOSITORY\tSTARS\tDESCRIPTION", empty: "No packs found."}
	for _, repository := range found {
		shown.rows = append(shown.rows, []string{repository.Name, strconv.Itoa(repository.Stars), repository.Description})
	}
	return e.show(cmd, found, shown)
}
