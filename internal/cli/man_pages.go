package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manPagesCommand is for make dist and for packagers.
func (a *app) manPagesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man-pages DIR", Short: "Write a man page for each command", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o777); err != nil {
				return err
			}
			return writeManPages(command.Root(), args[0])
		},
	}
}

// writeManPages writes the pages of a command and of all below it.
func writeManPages(command *cobra.Command, dir string) error {
	var related []string
	if command.HasParent() {
		related = append(related, manPageName(command.Parent())+"(1)")
	}
	for _, child := range command.Commands() {
		if !child.IsAvailableCommand() {
			continue
		}
		if err := writeManPages(child, dir); err != nil {
			return err
		}
		related = append(related, manPageName(child)+"(1)")
	}

	name := manPageName(command)
	var page strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&page, ".SH %s\n%s\n", title, body)
		}
	}
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"awf %s\"\n.nh\n.ad l\n", strings.ToUpper(name), command.Root().Version)
	section("NAME", name+` \- `+escapeRoff(command.Short))
	section("SYNOPSIS", escapeRoff(command.UseLine()))
	section("DESCRIPTION", escapeRoff(cmp.Or(command.Long, command.Short+".")))
	section("OPTIONS", describeFlags(command.NonInheritedFlags()))
	section("GLOBAL OPTIONS", describeFlags(command.InheritedFlags()))
	if command.HasExample() {
		section("EXAMPLES", ".nf\n"+escapeRoff(command.Example)+"\n.fi")
	}
	section("SEE ALSO", escapeRoff(strings.Join(related, ", ")))
	return os.WriteFile(filepath.Join(dir, name+".1"), []byte(page.String()), 0o666)
}

func manPageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func describeFlags(flags *pflag.FlagSet) string {
	var entries []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		argument, usage := pflag.UnquoteUsage(flag)
		heading := strings.TrimSpace("--" + flag.Name + " " + argument)
		if flag.Shorthand != "" {
			heading = "-" + flag.Shorthand + ", " + heading
		}
		entries = append(entries, ".TP\n\\fB"+escapeRoff(heading)+"\\fP\n"+escapeRoff(usage))
	})
	return strings.Join(entries, "\n")
}

// escapeRoff keeps text from being read as requests or escapes, and its hyphens fit to be copied.
func escapeRoff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n.", "\n\\&.", "\n'", "\n\\&'").Replace("\n" + text)
	return escaped[1:]
}
