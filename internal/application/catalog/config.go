package catalog

import (
	"maps"
	"slices"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// MaskedConfig holds the settings of the config files, with their secrets masked.
type MaskedConfig struct {
	Path          string        `json:"path"`
	Exists        bool          `json:"exists"`
	Inputs        domain.Values `json:"inputs"`
	DefaultAgent  string        `json:"default_agent,omitempty"`
	Agents        []string      `json:"agents,omitempty"`
	NotifyBackend string        `json:"notify_backend,omitempty"`
}

// MaskedConfig reads the config files for display.
func (c *Catalog) MaskedConfig() (MaskedConfig, error) {
	config, err := c.Project.Config()
	if err != nil {
		return MaskedConfig{}, err
	}
	// Only a workflow can say that an input with an ordinary name is a secret.
	secretInputs := engine.SecretInputs(c.Project)
	inputs := secret.Rewriter(c.Engine.Secrets(secretInputs, config.Inputs).Mask).Values(config.Inputs)
	declared := workflow.InputsByName(secretInputs)
	for name, value := range config.Inputs {
		// The whole value is replaced, which also hides a secret that is too short to be masked inside other text.
		if _, isText := value.(string); declared[name] != nil || isText && credential.IsSecretName(name) {
			inputs[name] = secret.Marker(secret.InputPrefix + name)
		}
	}
	return MaskedConfig{
		Path: config.Path, Exists: config.Exists, Inputs: inputs, NotifyBackend: config.NotifyBackend,
		DefaultAgent: config.DefaultAgent, Agents: slices.Sorted(maps.Keys(config.Agents)),
	}, nil
}
