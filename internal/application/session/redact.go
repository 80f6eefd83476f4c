package session

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// redacted returns a message's text without the secrets that it gives. A message that names no workflow may resume a run
// or misspell a name, so it is searched for the secret inputs of every workflow.
func (t *turn) redacted(message slash.Message, entry *menuEntry) string {
	var inputs []workflow.Input
	switch {
	case entry != nil && entry.builtin == nil:
		inputs = entry.listing.Inputs
	case entry == nil && t.memory.parked != nil && t.memory.parked.Question.IsSecret():
		return secret.Marker(secret.InputPrefix + t.memory.parked.Question.Input.Name)
	case strings.Contains(message.Text, "="):
		inputs = engine.SecretInputs(t.session.project)
	default:
		for _, other := range t.session.menu.list() {
			inputs = append(inputs, workflow.SecretInputs([]workflow.Listing{other.listing})...)
		}
	}
	if entry == nil {
		return t.session.secrets.Redact(message.Redacted(inputs))
	}
	values, _, _ := message.Arguments()
	t.keepSecrets(inputs, values)
	if entry.builtin == nil {
		unset := slices.IndexFunc(inputs, func(in workflow.Input) bool { return in.IsSecret() && values[in.Name] == nil })
		if unset >= 0 && hasSpareText(message, inputs) {
			// The spare text may be the missing secret, typed without its key.
			return "/" + entry.name + " " + secret.Marker(secret.InputPrefix+inputs[unset].Name)
		}
	}
	return t.session.secrets.WithInputs(inputs, values).Redact(message.Redacted(inputs))
}

// hasSpareText reports whether a command has text that none of its inputs can take.
func hasSpareText(message slash.Message, inputs []workflow.Input) bool {
	_, err := message.Readings(inputs, nil)
	return err != nil
}

// keepSecrets remembers a command's secrets, so that later messages are masked too.
// It skips a secret that is an ordinary word, because masking that would garble unrelated messages.
func (t *turn) keepSecrets(declared []workflow.Input, values domain.Values) {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(_ string, value domain.Value) bool { return credential.IsWord(domain.Format(value)) })
	t.session.secrets = t.session.secrets.WithInputs(declared, values)
}

// maskReadings returns each reading's values as text, without its secrets.
func maskReadings(inputs []workflow.Input, readings []domain.Values) []map[string]string {
	masked := make([]map[string]string, len(readings))
	for i, reading := range readings {
		secrets := secret.Set{}.WithInputs(inputs, reading)
		masked[i] = map[string]string{}
		for name, value := range reading {
			masked[i][name] = secrets.Mask(domain.Format(value))
		}
	}
	return masked
}

// redact returns text without the secrets of the environment and of the session's earlier commands.
func (t *turn) redact(text string) string { return t.manager.Redact(t.session.secrets.Redact(text)) }
