package application

import (
	"awf/internal/domain"
)

func (r *run) mask() domain.Rewriter { return r.secrets.Load().Mask }

// redact is mask for text that is shown and not stored.
func (r *run) redact() domain.Rewriter { return r.secrets.Load().Redact }

func (r *run) maskError(err error) error {
	return r.redact().Error(domain.Classify(err, domain.SystemFault))
}

// head shortens text for an event.
func (r *run) head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return r.secrets.Load().Cut(text, func(masked string) string { return domain.Head(masked, limit) })
}

func (r *run) learnSecrets(declared []domain.Input, values domain.Values) {
	r.learn(func(known domain.Secrets) domain.Secrets { return known.WithInputs(declared, values) })
}

// learnDefaults learns the secrets that a workflow brings along: its defaults, and the values and variables that it passes to secrets.
func (r *run) learnDefaults(workflow *domain.Workflow) {
	r.learn(func(known domain.Secrets) domain.Secrets {
		for _, name := range workflow.Passed.Variables {
			known = known.With(name, r.environment()[name])
		}
		return known.WithDefaults(workflow)
	})
}

// learnAgents learns the secrets in the config's definitions of agents.
func (r *run) learnAgents() {
	r.learn(func(known domain.Secrets) domain.Secrets { return known.WithAgents(r.config.Agents) })
}

func (r *run) learn(more func(domain.Secrets) domain.Secrets) {
	r.mu.Lock()
	defer r.mu.Unlock()
	secrets := more(*r.secrets.Load())
	r.secrets.Store(&secrets)
}

// learnThreadSecrets comes after the run's own secrets are known, so that those keep their names.
func (r *run) learnThreadSecrets() {
	r.learn(func(known domain.Secrets) domain.Secrets { return known.WithAll(r.options.ThreadSecrets) })
}
