// Package cli holds awf's commands. A command parses its flags, calls a use case or a port, and prints the result.
package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"awf/internal/cli/acpcmd"
	"awf/internal/domain"
	"awf/internal/text/nearest"
)

// app is one invocation of awf.
type app struct {
	program Program
	// dir is the working directory.
	dir    string
	stdout *output

	format, logLevel                 string
	quiet, verbose, noColor, noHints bool
	settings                         Settings

	logger   func() *slog.Logger
	services func() *Services
	// built is nil until a command has needed the services.
	built *Services
	// started is set once the command line has been accepted.
	started bool
}

// Execute runs a command line, and returns the exit status.
func Execute(ctx context.Context, program Program, args []string) int {
	a := &app{program: program, stdout: &output{}}
	a.logger = sync.OnceValue(a.newLogger)
	a.services = sync.OnceValue(func() *Services {
		a.built = program.Wire(a.settings)
		return a.built
	})
	root := a.rootCommand()
	root.SetArgs(args)
	var err error
	if a.dir, err = os.Getwd(); err != nil {
		return a.report(domain.Errorf(domain.SystemFault, "cannot find the working directory: %v", err))
	}
	a.settings.Dir = a.dir
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		err = a.usageError(command, args, err)
	}
	if a.built != nil {
		err = errors.Join(err, a.built.Close())
	}
	return a.report(errors.Join(err, a.stdout.fault()))
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableTraverseRunHooks = true
	root := &cobra.Command{
		Use:     "awf",
		Short:   "Run workflows of shell steps and coding agents, in a terminal or an editor",
		Example: "  awf init\n  awf run example\n  awf acp setup zed",
		Version: a.program.Version, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: a.accept,
	}
	flags := root.PersistentFlags()
	choiceFlag(root, flags, &a.format, "format", "f", "output format", "text", "json", "table", "quiet")
	choiceFlag(root, flags, &a.logLevel, "log-level", "", "least level of awf's own log", "warn", "debug", "info", "error")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print only names, ids and errors")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "show each step's command, and every iteration of a loop")
	flags.BoolVar(&a.noColor, "no-color", false, "print plain lines, also on a terminal")
	flags.BoolVar(&a.noHints, "no-hints", false, "leave out advice on what to type next")
	flags.StringVar(&a.settings.Storage, "storage", "", "`directory` that holds the records of runs")
	flags.StringVar(&a.settings.ConfigFile, "config", "", "config `file` to use in place of .awf/config.yaml")

	addGroup(root, "Workflows", a.runCommand(), a.listCommand(), a.validateCommand(), a.testCommand(), a.diagramCommand(), a.packCommand())
	addGroup(root, "Runs", a.resumeCommand(), a.answerCommand(), a.attachCommand(), a.waitCommand(), a.resumeListCommand(), a.cancelCommand(),
		a.statusCommand(), a.historyCommand(), a.logsCommand(), a.diffCommand(), a.undoCommand(), a.pruneCommand())
	acp := acpcmd.New(a.acpEnv())
	acp.AddCommand(a.setupCommand())
	addGroup(root, "Editors and set-up", acpcmd.NewServeAlias(a.acpEnv()), acp,
		a.agentsCommand(), a.initCommand(), a.doctorCommand(), a.configCommand(), a.schemaCommand())
	root.AddCommand(a.detachedCommand(), a.manPagesCommand())
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	refuseUnknownTopics(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

// refuseUnknownCommands makes an unknown subcommand an error. By itself, cobra would print the help and succeed.
func refuseUnknownCommands(group *cobra.Command) {
	var names []string
	for _, command := range group.Commands() {
		names = append(names, command.Name())
		refuseUnknownCommands(command)
	}
	if group.Runnable() {
		return
	}
	group.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	group.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return domain.Errorf(domain.BadUsage, "unknown command %q%s", args[0], nearest.Suggest(args[0], names))
		}
		return nil
	}
}

// refuseUnknownTopics makes an unknown topic of awf help an error.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, err := root.Find(args)
		if err != nil || !topic.HasSubCommands() {
			return err
		}
		return topic.ValidateArgs(rest)
	}
}

// accept runs the last checks of the command line. An error up to this point is a usage error.
func (a *app) accept(command *cobra.Command, _ []string) error {
	if a.quiet && a.format != "json" {
		a.format = "quiet"
	}
	err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
	a.started = err == nil
	return err
}

func (a *app) newLogger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(a.logLevel)) // The flag takes only names of levels.
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
