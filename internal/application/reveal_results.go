package application

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
)

// A marker in a step's output stands for the value that the secret had then. Nothing that is stored tells whether the
// secret still has that value, so it is put back only where a later step needs it, and only if it is known to be the same.

// maskedText is a text of the run, not itself a secret, in which a secret stood.
type maskedText struct {
	secret string
	// place says where the secret stood, and remedy how to get that text anew.
	place, remedy string
}

func maskedOutput(secret string, path domain.Path) maskedText {
	step := string(path.Visit())
	argument := step
	if strings.ContainsAny(step, "[# ") {
		argument = "'" + step + "'"
	}
	return maskedText{secret, "what " + step + " printed", "run that step again with --from " + argument}
}

func (t maskedText) changed() error {
	return domain.Errorf(domain.BadUsage, "the secret %s has changed, and its old value stood in %s: %s", t.secret, t.place, t.remedy)
}

// revealResults puts the secrets back into the results that the rest of the run can read. The others keep their markers.
func (r *run) revealResults(ctx context.Context, events []domain.Event, storedInputs domain.Values, request ResumeRequest) error {
	texts := r.maskedInputs(storedInputs, request.Inputs)
	readers := sync.OnceValue(func() *outputReaders { return r.findReaders(ctx, request.Reload) })
	var needed []*domain.Event
	for _, record := range slices.SortedFunc(maps.Values(r.past.records), byPlace) {
		secrets := r.readSecrets(record.Event, readers)
		if len(secrets) == 0 {
			rewriteResult(record.Event, domain.Unescape)
			continue
		}
		needed = append(needed, record.Event)
		for _, secret := range secrets {
			texts = append(texts, maskedOutput(secret, record.Path))
		}
	}
	earlier := r.earlierSecrets(events)
	var names []string
	for _, text := range texts {
		names = append(names, text.secret)
		if value, kept := sameValue(earlier, text.secret); kept && strings.HasPrefix(text.secret, domain.StateSecretPrefix) {
			r.learn(func(known domain.Secrets) domain.Secrets { return known.With(text.secret, value) })
		}
	}
	if err := r.findSecrets(ctx, names, request.Inputs); err != nil {
		return err
	}
	if err := r.confirmSecrets(ctx, texts, earlier); err != nil {
		return err
	}
	for _, event := range needed {
		// A marker that stays is in a part of the result that nothing reads, unless its secret is known and lacks that form.
		var lost error
		rewriteResult(event, func(text string) string {
			return r.secrets.Load().Reveal(text, func(marker string) {
				if name, _, _ := strings.Cut(marker, ":"); slices.Contains(names, name) {
					lost = maskedOutput(name, event.Path).changed()
				}
			})
		})
		if lost != nil {
			return lost
		}
	}
	return nil
}

// rewriteResult rewrites the result or the conversation's turn that an event holds, if any.
func rewriteResult(event *domain.Event, rewrite domain.Rewriter) {
	if event.Result != nil {
		event.Result = rewrite.Event(domain.Event{Result: event.Result}).Result
	} else if event.Decision != nil && event.Decision.Turn != nil {
		event.Decision = rewrite.Event(domain.Event{Decision: event.Decision}).Decision
	}
}

// readSecrets returns the secrets in those parts of an event's result that the rest of the run can read.
func (r *run) readSecrets(event *domain.Event, readers func() *outputReaders) (names []string) {
	if event.Decision != nil && event.Decision.Turn != nil && r.past.result(event.Path.Visit()) == nil {
		return secretsIn(*event.Decision.Turn)
	}
	result := event.Result
	if result == nil || len(secretsIn(*result)) == 0 {
		return nil
	}
	read := readers().of(event.Path)
	if read.output {
		names = secretsIn(domain.Result{Output: result.Output, Response: result.Response, JSON: result.JSON, Exchanges: result.Exchanges})
	}
	if read.errors {
		names = append(names, secretsIn(domain.Result{Stderr: result.Stderr, Error: result.Error})...)
	}
	return names
}

// secretsIn returns the names of the secrets whose markers a stored result holds.
func secretsIn(result domain.Result) (names []string) {
	note := func(text string) string {
		names = append(names, domain.MarkerNames(text)...)
		return text
	}
	domain.Rewriter(note).Event(domain.Event{Result: &result})
	for _, name := range slices.Concat(result.Output.Secrets, result.Stderr.Secrets) {
		note(domain.Marker(name))
	}
	return names
}

// storedInputs returns the inputs that were given or asked for, as the journal has them.
func (r *run) storedInputs() domain.Values {
	inputs := domain.Values{}
	for path, record := range r.past.records {
		if name, isInput := strings.CutPrefix(string(path), ":input."); isInput && record.Answer != nil {
			inputs[name] = record.Answer.Text
		}
	}
	maps.Copy(inputs, r.info.Inputs)
	return inputs
}

// maskedInputs returns the ordinary inputs that happened to hold a secret, as postgres:16 holds the password postgres.
func (r *run) maskedInputs(stored, given domain.Values) (texts []maskedText) {
	declared := domain.InputsByName(r.workflow.Inputs)
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if given[name] != nil || domain.IsSecretName(name) || declared[name] != nil && declared[name].Secret {
			continue
		}
		for _, secret := range domain.MarkerNames(domain.Format(stored[name])) {
			// The password of a URL is meant as one, wherever it comes from.
			if secret != domain.InputSecretPrefix+name && !strings.HasSuffix(secret, domain.EmbeddedSecretSuffix) {
				texts = append(texts, maskedText{secret, "the input " + name, "give that input again"})
			}
		}
	}
	return texts
}

// confirmSecrets returns an error unless each text's secret is known, or said by the user, to have its earlier value.
func (r *run) confirmSecrets(ctx context.Context, texts []maskedText, earlier []domain.Secrets) error {
	confirmed := map[string]bool{}
	for _, text := range texts {
		value, _ := r.secrets.Load().Value(text.secret)
		before, isKnown := sameValue(earlier, text.secret)
		switch {
		case isKnown && before != value:
			return text.changed()
		case isKnown || r.options.SameSecrets || confirmed[text.secret] || r.wasMistakenForSecret(text.secret):
		case r.userConfirms(ctx, text):
			confirmed[text.secret] = true
		default:
			return domain.Errorf(domain.BadUsage, "the secret %s stood in %s, which the run still needs, and awf stores nothing that tells whether the secret has changed\n"+
				"If it has changed, %s\nIf it has not, add --same-secrets", text.secret, text.place, text.remedy)
		}
	}
	return nil
}

// wasMistakenForSecret reports whether a marker names a setting, such as SECRET_BACKEND, that version 0.11 masked.
func (r *run) wasMistakenForSecret(name string) bool {
	value, isVariable := r.environment()[name]
	return isVariable && domain.IsFormerSecret(name, value)
}

func (r *run) userConfirms(ctx context.Context, text maskedText) bool {
	if !r.options.AskSecrets {
		return false
	}
	answer, err := r.options.Frontend.Ask(ctx, &domain.Question{
		Kind: domain.ApprovalQuestion, Title: fmt.Sprintf("Is the secret %s still the same?", text.secret),
		Detail: fmt.Sprintf("It stood in %s, which the run still needs. Its present value will take that place.", text.place),
		Options: []domain.Option{
			{ID: approveOption, Label: "It is the same", Kind: domain.AllowOnce},
			{ID: rejectOption, Label: "It has changed", Kind: domain.RejectOnce},
		},
	})
	return err == nil && answer == approveOption
}

// rememberSecrets passes on how a life ended. While the run can go on, it keeps the life's secrets in memory, so that a later
// life in this process can compare.
func (r *run) rememberSecrets(report *Report, err error) (*Report, error) {
	if err != nil || report.Status == domain.Completed {
		r.secretsOfRuns.Delete(r.info.ID)
		return report, err
	}
	stored, _ := r.secretsOfRuns.Load(r.info.ID)
	lives, _ := stored.([]domain.Secrets)
	r.secretsOfRuns.Store(r.info.ID, append(slices.Clip(lives), *r.secrets.Load()))
	return report, nil
}

// earlierSecrets returns the secrets of each earlier life of the run, or nil if another process ran one of them.
func (r *run) earlierSecrets(events []domain.Event) []domain.Secrets {
	stored, _ := r.secretsOfRuns.Load(r.info.ID)
	lives, _ := stored.([]domain.Secrets)
	count := 0
	for _, event := range events {
		if event.Kind == domain.RunStarted || event.Kind == domain.RunResumed {
			count++
		}
	}
	if len(lives) != count {
		return nil
	}
	return lives
}

// sameValue returns a secret's value, if all the lives that knew the secret agree on it.
func sameValue(lives []domain.Secrets, name string) (value string, found bool) {
	for _, secrets := range lives {
		if other, known := secrets.Value(name); known {
			if found && other != value {
				return "", false
			}
			value, found = other, true
		}
	}
	return value, found
}
