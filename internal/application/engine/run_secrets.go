package engine

import (
	"awf/internal/domain"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

func (r *execution) mask() secret.Rewriter { return r.secrets.Load().Mask }

// redact is mask for text that is shown and not stored.
func (r *execution) redact() secret.Rewriter { return r.secrets.Load().Redact }

func (r *execution) maskError(err error) error {
	return r.redact().Error(domain.Classify(err, domain.SystemFault))
}

// head shortens text for an event.
func (r *execution) head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return r.secrets.Load().Cut(text, func(masked string) string { return display.Head(masked, limit) })
}

func (r *execution) learnSecrets(declared []workflow.Input, values domain.Values) {
	r.learn(func(known secret.Set) secret.Set { return known.WithInputs(declared, values) })
}

// learnDefaults learns the secrets that a workflow brings along: its defaults, and the values and variables that it passes to secrets.
func (r *execution) learnDefaults(workflow *workflow.Workflow) {
	r.learn(func(known secret.Set) secret.Set {
		for _, name := range workflow.Passed.Variables {
			known = known.With(name, r.environment()[name])
		}
		return known.WithDefaults(workflow)
	})
}

// learnAgents learns the secrets in the config's definitions of agents.
func (r *execution) learnAgents() {
	r.learn(func(known secret.Set) secret.Set { return known.WithAgents(r.config.Agents) })
}

func (r *execution) learn(more func(secret.Set) secret.Set) {
	r.mu.Lock()
	defer r.mu.Unlock()
	secrets := more(*r.secrets.Load())
	r.secrets.Store(&secrets)
}

// learnThreadSecrets comes after the run's own secrets are known, so that those keep their names.
func (r *execution) learnThreadSecrets() {
	r.learn(func(known secret.Set) secret.Set { return known.WithAll(r.options.ThreadSecrets) })
}
