package application

import (
	"context"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
)

// revealSecrets puts the secrets back into all that replay reads, and refuses to go on without one.
func (r *run) revealSecrets(ctx context.Context, given domain.Values) error {
	missing := map[string]bool{}
	note := func(name string) {
		name, _, _ = strings.Cut(name, ":")
		missing[name] = true
	}
	r.rewriteStored(func(text string) string {
		r.secrets.Load().Reveal(text, note)
		return text
	})
	for _, record := range r.past.records {
		if record.Result != nil {
			for _, name := range slices.Concat(record.Result.Output.Secrets, record.Result.Stderr.Secrets) {
				r.secrets.Load().Reveal(domain.Marker(name), note)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		value, err := r.findSecret(ctx, name, given)
		if err != nil {
			return err
		}
		r.learn(func(known domain.Secrets) domain.Secrets { return known.With(name, value) })
	}
	clear(missing)
	r.rewriteStored(func(text string) string { return r.secrets.Load().Reveal(text, note) })
	if len(missing) > 0 {
		return domain.Errorf(domain.BadUsage, "the secret %s is not the one that this run began with", slices.Sorted(maps.Keys(missing))[0])
	}
	return nil
}

// rewriteStored rewrites the run's inputs and source, and the records that a step or a template can read.
func (r *run) rewriteStored(rewrite domain.Rewriter) {
	r.info = *rewrite.Event(domain.Event{Run: &r.info}).Run
	for _, record := range r.past.records {
		stored := rewrite.Event(domain.Event{Result: record.Result, Decision: record.Decision, Answer: record.Answer})
		record.Result, record.Decision, record.Answer = stored.Result, stored.Decision, stored.Answer
	}
}

// currentDefaults returns the secrets among the defaults of the run's workflows, as their files are now.
func (r *run) currentDefaults() (defaults domain.Secrets) {
	for _, source := range r.storedSources() {
		if workflow, _ := r.currentWorkflow(source); workflow != nil {
			defaults = defaults.WithDefaults(workflow)
		}
	}
	return defaults
}

// findSecret returns a stored marker's value: from the workflow whose default it is, the inputs, the environment,
// the config file or the user.
func (r *run) findSecret(ctx context.Context, name string, given domain.Values) (string, error) {
	input, isInput := strings.CutPrefix(name, domain.InputSecretPrefix)
	input, _, isDefault := strings.Cut(input, domain.DefaultSecretInfix)
	if isDefault {
		if value, found := r.currentDefaults().Value(name); found {
			return value, nil
		}
	}
	variable, advice := name, ""
	if isInput {
		variable, advice = domain.SecretVariable(input), " or give the input "+input
	}
	// A value that an input shares with a variable is stored under the variable's name.
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] != nil && (key == input || !isInput && (domain.SecretVariable(key) == name || r.info.Inputs[key] == domain.Marker(name))) {
			return domain.Format(given[key]), nil
		}
	}
	if value := r.environment()[variable]; value != "" {
		return value, nil
	}
	if value := r.config.Inputs[input]; isInput && value != nil {
		return domain.Format(value), nil
	}
	if r.options.AskSecrets {
		question := &domain.Question{
			Kind: domain.InputQuestion, Title: input, Detail: "The run needs this secret again; it was never stored.",
			Input: &domain.Input{Name: input, Required: true, Secret: true},
		}
		if value, err := r.options.Frontend.Ask(ctx, question); err == nil && value != "" {
			return value, nil
		}
	}
	return "", domain.Errorf(domain.BadUsage, "run %s needs the secret %s, which is never stored: set the variable %s%s", domain.ShortID(r.info.ID), input, variable, advice)
}
