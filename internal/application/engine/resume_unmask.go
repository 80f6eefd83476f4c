package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// unmaskInputs puts the secrets back into the run's inputs, its copies of workflows, its decisions and its answers,
// and refuses to go on without one. The results of steps are left to unmaskResults.
func (r *resumption) unmaskInputs(ctx context.Context, given domain.Values) error {
	r.forget(r.maskedItems())
	var names []string
	r.rewriteStored(func(text string) string {
		names = append(names, secret.MarkerNames(text)...)
		return text
	})
	if err := r.findSecrets(ctx, names, given); err != nil {
		return err
	}
	return r.unmask(r.rewriteStored)
}

// maskedItems returns the items of unfinished loops that hold a secret. Such a loop reads them again, from inputs or output
// that are checked in their turn.
func (r *resumption) maskedItems() []run.Path {
	return slices.DeleteFunc(r.exec.history.OpenDecisions(replay.ItemsPart), func(path run.Path) bool {
		return len(secret.MarkerNames(domain.Format(r.exec.history.Decision(path).Values))) == 0
	})
}

// hasPrintedItems reports whether a record holds a loop's items that a step printed for a called workflow.
// The user cannot give those secrets again, and a finished loop does not need them.
func hasPrintedItems(event *run.Event) bool {
	if event.Decision == nil || event.Path.Last().Part != replay.ItemsPart {
		return false
	}
	return slices.ContainsFunc(secret.MarkerNames(domain.Format(event.Decision.Values)), func(name string) bool {
		return strings.HasPrefix(name, workflow.StateSecretPrefix)
	})
}

// unmask calls rewrite with a rewriter that replaces markers by their secrets.
func (r *resumption) unmask(rewrite func(secret.Rewriter)) error {
	var missing []string
	rewrite(func(text string) string {
		return r.exec.secrets.current().Reveal(text, func(name string) { missing = append(missing, name) })
	})
	if len(missing) == 0 {
		return nil
	}
	name, _, _ := strings.Cut(slices.Min(missing), ":")
	return domain.Errorf(domain.BadUsage, "the secret %s is not the one that this run began with", name)
}

// rewriteStored rewrites the run's inputs and source, and its decisions and answers, but for the turns of conversations.
func (r *resumption) rewriteStored(rewrite secret.Rewriter) {
	r.exec.info = *rewrite.Event(run.Event{Run: &r.exec.info}).Run
	for _, record := range r.exec.history.Records() {
		if record.Decision == nil || record.Decision.Turn == nil && !hasPrintedItems(record.Event) {
			stored := rewrite.Event(run.Event{Decision: record.Decision, Answer: record.Answer})
			record.Decision = stored.Decision
			record.Answer = stored.Answer
		}
	}
}

// currentDefaults returns the secrets among the defaults of the run's workflows, as their files are now.
func (r *resumption) currentDefaults() (defaults secret.Set) {
	for _, source := range r.storedSources() {
		if workflow, _ := r.currentWorkflow(source); workflow != nil {
			defaults = defaults.WithDefaults(workflow)
		}
	}
	return defaults
}

// findSecrets learns each of the named secrets that the run does not know yet.
func (r *resumption) findSecrets(ctx context.Context, names []string, given domain.Values) error {
	r.exec.secrets.learnAgents(r.exec.config.Agents)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if _, known := r.exec.secrets.current().Value(name); known {
			continue
		}
		// The password in a URL comes back with the whole URL.
		holder, _, isEmbedded := strings.Cut(name, credential.EmbeddedSuffix)
		if !isEmbedded || holder+"." == secret.InputPrefix {
			holder = name
			isEmbedded = false
		}
		value, err := r.findSecret(ctx, holder, given)
		if err != nil {
			return err
		}
		r.exec.secrets.learn(func(known secret.Set) secret.Set {
			if isEmbedded {
				return known.WithEmbedded(holder, value)
			}
			return known.With(name, value)
		})
	}
	return nil
}

// findSecret returns a stored marker's value: from the workflow whose default it is, the inputs, the environment,
// the config file or the user.
func (r *resumption) findSecret(ctx context.Context, name string, given domain.Values) (string, error) {
	id := run.ShortID(r.exec.info.ID)
	if state, isOutput := strings.CutPrefix(name, workflow.StateSecretPrefix); isOutput {
		if value, kept := r.exec.engine.rememberedSecrets(r.exec.info.ID).Value(name); kept {
			return value, nil
		}
		return "", domain.Errorf(domain.BadUsage,
			"run %s needs the secret that %s printed, which is never stored: run that step again with --from %s",
			id, state, state)
	}
	if strings.HasPrefix(name, secret.AgentPrefix) {
		return "", domain.Errorf(domain.BadUsage, "run %s needs the secret %s, which is never stored: put it back into the config file", id, name)
	}
	input, isInput := strings.CutPrefix(name, secret.InputPrefix)
	input, _, isDefault := strings.Cut(input, secret.DefaultInfix)
	if isDefault {
		if value, found := r.currentDefaults().Value(name); found {
			return value, nil
		}
	}
	variable := name
	advice := ""
	if isInput {
		variable = credential.VariableFor(input)
		advice = " or give the input " + input
	}
	if value := r.givenSecret(name, input, given); value != nil {
		return domain.Format(value), nil
	}
	if value := r.exec.engine.environment()[variable]; value != "" {
		return value, nil
	}
	if value := r.exec.config.Inputs[input]; isInput && value != nil {
		return domain.Format(value), nil
	}
	if r.exec.options.AskSecrets {
		question := &run.Question{
			Kind: run.InputQuestion, Title: input, Detail: "The run needs this secret again; it was never stored.",
			Input: &workflow.Input{Name: input, Required: true, Secret: true},
		}
		if value, err := r.exec.options.Frontend.Ask(ctx, question); err == nil && value != "" {
			return value, nil
		}
	}
	return "", domain.Errorf(domain.BadUsage, "run %s needs the secret %s, which is never stored: set the variable %s%s",
		id, input, variable, advice)
}

// givenSecret returns the value that a resume's inputs give to a secret, or nil.
// A value that an input shares with a variable is stored under the variable's name.
func (r *resumption) givenSecret(name, input string, given domain.Values) domain.Value {
	isVariable := !strings.HasPrefix(name, secret.InputPrefix)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		sharesValue := isVariable && (credential.VariableFor(key) == name || r.exec.info.Inputs[key] == secret.Marker(name))
		if given[key] != nil && (key == input || sharesValue) {
			return given[key]
		}
	}
	return nil
}
