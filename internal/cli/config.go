package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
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
	config, err := a.project().Config()
	if err != nil {
		return err
	}
	// Only a workflow can say that an input with an ordinary name is a secret.
	secretInputs := engine.SecretInputs(a.project())
	shown := struct {
		Path          string        `json:"path"`
		Exists        bool          `json:"exists"`
		Inputs        domain.Values `json:"inputs"`
		DefaultAgent  string        `json:"default_agent,omitempty"`
		Agents        []string      `json:"agents,omitempty"`
		NotifyBackend string        `json:"notify_backend,omitempty"`
	}{
		config.Path, config.Exists, secret.Rewriter(a.engine().Secrets(secretInputs, config.Inputs).Mask).Values(config.Inputs),
		config.DefaultAgent, slices.Sorted(maps.Keys(config.Agents)), config.NotifyBackend,
	}
	declared := workflow.InputsByName(secretInputs)
	for name, value := range config.Inputs {
		// Here even a secret too short to be masked in other text can be hidden.
		if _, isText := value.(string); declared[name] != nil || isText && credential.IsSecretName(name) {
			shown.Inputs[name] = secret.Marker(secret.InputPrefix + name)
		}
	}
	lines := []string{"Config file: " + shown.Path}
	if !config.Exists {
		lines[0] += " (not there)"
	}
	settings := map[string]string{"default_agent": config.DefaultAgent, "notify.default_backend": config.NotifyBackend}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	for name, value := range shown.Inputs {
		settings["inputs."+name] = domain.Format(value)
	}
	for name := range config.Agents {
		settings["agents."+name] = "defined"
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		lines = append(lines, key+": "+settings[key])
	}
	text := strings.Join(lines, "\n")
	printResult(a, shown, text, text)
	return nil
}
