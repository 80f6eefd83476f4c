package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/ports"
)

func (a *app) packCommand() *cobra.Command {
	command := &cobra.Command{Use: "workflow", Aliases: []string{"wf"}, Short: "Install and manage workflow packs"}
	command.AddCommand(a.installCommand(), a.updateCommand(),
		a.onPack("info NAME", "Describe a pack", a.printPack),
		a.onPack("remove NAME", "Delete a pack", a.removePack),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the installed packs", Args: cobra.NoArgs,
			Run: func(*cobra.Command, []string) { a.listPacks() },
		},
		&cobra.Command{Use: "search [WORDS]", Short: "Find packs on GitHub", RunE: a.searchPacks, ValidArgsFunction: cobra.NoFileCompletions})
	return command
}

// onPack returns a command that takes the name of an installed pack.
func (a *app) onPack(use, short string, run func(ports.Pack) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePack,
		RunE: func(_ *cobra.Command, args []string) error {
			pack, err := a.packs().Find(args[0])
			if err != nil {
				return err
			}
			return run(pack)
		},
	}
}

func (a *app) installCommand() *cobra.Command {
	var global, force bool
	command := &cobra.Command{
		Use: "install SOURCE", Short: "Install std, or a pack from owner/repo[@version], a directory, a .tar.gz or a git URL",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			done, err := a.packs().Install(command.Context(), args[0], global, force)
			if err == nil {
				printResult(a, done, done.Name, describeInstalled("Installed", done))
			}
			return err
		},
	}
	command.Flags().BoolVar(&global, "global", false, "install for all projects")
	command.Flags().BoolVar(&force, "force", false, "replace a pack of the same name")
	return command
}

func describeInstalled(verb string, done ports.InstalledPack) string {
	if !done.Changed {
		return fmt.Sprintf("%s %s is up to date", done.Name, done.Version)
	}
	text := fmt.Sprintf("%s %s %s from %s in %s", verb, done.Name, done.Version, done.Source, done.Dir)
	for _, warning := range done.Warnings {
		text += "\nWarning: " + warning
	}
	return text
}

func (a *app) updateCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "update [NAME]", Short: "Fetch a pack again from where it came", Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completePack,
		RunE: func(command *cobra.Command, args []string) error {
			if all == (len(args) == 1) {
				return domain.Errorf(domain.BadUsage, "name a pack, or pass --all")
			}
			if all {
				withSource := slices.DeleteFunc(a.packs().List(), func(p ports.Pack) bool { return p.Source == "" })
				return a.updatePacks(command.Context(), withSource...)
			}
			pack, err := a.packs().Find(args[0])
			if err != nil {
				return err
			}
			return a.updatePacks(command.Context(), pack)
		},
	}
	command.Flags().BoolVar(&all, "all", false, "update every pack that has a source")
	return command
}

func (a *app) updatePacks(ctx context.Context, chosen ...ports.Pack) (failures error) {
	if len(chosen) == 0 {
		a.printf("No pack has a source to update from.\n")
	}
	results := []ports.InstalledPack{}
	var names, lines []string
	for _, pack := range chosen {
		done, err := a.packs().Update(ctx, pack)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		results = append(results, done)
		names = append(names, done.Name)
		lines = append(lines, describeInstalled("Updated", done))
	}
	printResult(a, results, strings.Join(names, "\n"), strings.Join(lines, "\n"))
	return failures
}

func (a *app) removePack(pack ports.Pack) error {
	err := a.packs().Remove(pack)
	if err == nil {
		printResult(a, pack, pack.Name, "Removed "+pack.Dir)
	}
	return err
}

func (a *app) searchPacks(command *cobra.Command, words []string) error {
	found, err := a.packs().Search(command.Context(), words)
	if err == nil {
		printList(a, found, "No packs found.", "REPOSITORY\tSTARS\tDESCRIPTION", func(r ports.PublishedPack) []string {
			return []string{r.Name, strconv.Itoa(r.Stars), r.Description}
		})
	}
	return err
}
