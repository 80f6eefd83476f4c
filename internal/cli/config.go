package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain"
)

func (a *app) configCommand() *cobra.Command {
	command := &cobra.Command{Use: "config", Short: "Show the configuration"}
	command.AddCommand(&cobra.Command{
		Use: "show", Short: "Show the config files' settings, with secrets masked", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.showConfig() },
	})
	return command
}

func (a *app) showConfig() error {
	config, err := a.catalog().MaskedConfig()
	if err != nil {
		return err
	}
	lines := []string{"Config file: " + config.Path}
	if !config.Exists {
		lines[0] += " (not there)"
	}
	settings := map[string]string{"default_agent": config.DefaultAgent, "notify.default_backend": config.NotifyBackend}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	for name, value := range config.Inputs {
		settings["inputs."+name] = domain.Format(value)
	}
	for _, name := range config.Agents {
		settings["agents."+name] = "defined"
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		lines = append(lines, key+": "+settings[key])
	}
	text := strings.Join(lines, "\n")
	printResult(a, config, text, text)
	return nil
}
