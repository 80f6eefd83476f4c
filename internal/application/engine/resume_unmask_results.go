package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// A marker in a step's output stands for the value that the secret had then. The present value is put in its place only
// where a later step needs it, and only if the record's check shows that it is the same.

// maskedText is a stored input or output that contains the marker of a secret.
type maskedText struct {
	secret string
	// place says where the secret stood, and remedy how to get that text anew.
	place, remedy string
	// record is the event that stored the text, and input the name of the input that it is, if any.
	record *run.Event
	input  string
}

func maskedOutput(secret string, record *run.Event) maskedText {
	step := string(record.Path.Visit())
	argument := step
	if strings.ContainsAny(step, "[# ") {
		argument = "'" + step + "'"
	}
	return maskedText{
		secret: secret,
		place:  "what " + step + " printed",
		remedy: "run that step again with --from " + argument,
		record: record,
	}
}

func (t maskedText) changed() error {
	return domain.Errorf(domain.BadUsage, "the secret %s has changed, and its old value stood in %s: %s", t.secret, t.place, t.remedy)
}

// unmaskResults puts the secrets back into the results that the rest of the run can read. The others keep their markers.
func (r *resumption) unmaskResults(ctx context.Context, events []run.Event, values domain.Values, request ResumeRequest) error {
	r.exec.history.Forget(r.maskedItems()) // A reload may have reopened a loop.
	storedInputs := r.withRecords(values, events)
	texts := r.maskedInputs(storedInputs, request.Inputs)
	readers := sync.OnceValue(func() *outputReaders { return r.findReaders(ctx, request.Reload) })
	var needed []*run.Event
	for _, record := range r.exec.history.RecordsInOrder() {
		secrets := r.readSecrets(record.Event, readers)
		if len(secrets) == 0 {
			rewriteResult(record.Event, secret.Unescape)
			continue
		}
		needed = append(needed, record.Event)
		for _, secret := range secrets {
			texts = append(texts, maskedOutput(secret, record.Event))
		}
	}
	var names []string
	for _, text := range texts {
		names = append(names, text.secret)
	}
	if err := r.findSecrets(ctx, names, request.Inputs); err != nil {
		return err
	}
	if err := r.confirmSecrets(ctx, texts, storedInputs); err != nil {
		return err
	}
	for _, event := range needed {
		// A marker that stays is in a part of the result that nothing reads, unless its secret is known and lacks that form.
		var lost error
		rewriteResult(event, func(text string) string {
			return r.exec.secrets.current().Reveal(text, func(marker string) {
				if name, _, _ := strings.Cut(marker, ":"); slices.Contains(names, name) {
					lost = maskedOutput(name, event).changed()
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
func rewriteResult(event *run.Event, rewrite secret.Rewriter) {
	if event.Result != nil {
		event.Result = rewrite.Event(run.Event{Result: event.Result}).Result
	} else if event.Decision != nil && event.Decision.Turn != nil {
		event.Decision = rewrite.Event(run.Event{Decision: event.Decision}).Decision
	}
}

// readSecrets returns the secrets in those parts of an event's result that the rest of the run can read.
func (r *resumption) readSecrets(event *run.Event, readers func() *outputReaders) (names []string) {
	if event.Decision != nil && event.Decision.Turn != nil && r.exec.history.Result(event.Path.Visit()) == nil {
		return secretsIn(*event.Decision.Turn)
	}
	result := event.Result
	if result == nil || len(secretsIn(*result)) == 0 {
		return nil
	}
	read := readers().of(event.Path)
	if read.output {
		names = secretsIn(run.Result{Output: result.Output, Response: result.Response, JSON: result.JSON, Exchanges: result.Exchanges})
		names = append(names, secretsIn(run.Result{Results: result.Results})...)
	}
	if read.changes {
		names = append(names, secretsIn(run.Result{Changes: result.Changes})...)
	}
	if read.errors {
		names = append(names, secretsIn(run.Result{Stderr: result.Stderr, Error: result.Error})...)
	}
	return names
}

// secretsIn returns the names of the secrets whose markers a stored result holds.
func secretsIn(result run.Result) (names []string) {
	note := func(text string) string {
		names = append(names, secret.MarkerNames(text)...)
		return text
	}
	secret.Rewriter(note).Event(run.Event{Result: &result})
	for _, item := range result.Results {
		names = append(names, secret.StreamMarkerNames(item.Output)...)
		names = append(names, secret.StreamMarkerNames(item.JSON)...)
	}
	return slices.Concat(names, secret.StreamMarkerNames(result.Output), secret.StreamMarkerNames(result.Stderr),
		secret.StreamMarkerNames(result.Diff()))
}

// storedInput is an input's value as the journal has it, and the event that stored it.
type storedInput struct {
	value  domain.Value
	record *run.Event
}

// storedInputs returns the inputs that were given or asked for, as the journal has them.
func (r *resumption) storedInputs() domain.Values {
	inputs := domain.Values{}
	for path, record := range r.exec.history.Records() {
		name, isInput := strings.CutPrefix(path.Last().Part, inputPartPrefix)
		if isInput && path.Owner() == runPath && record.Answer != nil {
			inputs[name] = record.Answer.Text
		}
	}
	maps.Copy(inputs, r.exec.info.Inputs)
	return inputs
}

// withRecords pairs each stored input with the last event that gave it.
func (r *resumption) withRecords(values domain.Values, events []run.Event) map[string]storedInput {
	inputs := map[string]storedInput{}
	for name, value := range values {
		inputs[name] = storedInput{value, r.exec.history.Event(runPath.Part(inputPartPrefix+name), run.Answered)}
	}
	for i, event := range events {
		var given domain.Values
		if event.Run != nil {
			given = event.Run.Inputs
		} else if event.Resume != nil {
			given = event.Resume.Inputs
		}
		for name := range given {
			inputs[name] = storedInput{values[name], &events[i]}
		}
	}
	return inputs
}

// maskedInputs returns the ordinary inputs that happened to hold a secret, as postgres:16 holds the password postgres.
func (r *resumption) maskedInputs(stored map[string]storedInput, given domain.Values) (texts []maskedText) {
	declared := workflow.InputsByName(r.exec.workflow.Inputs)
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if given[name] != nil || credential.IsSecretName(name) || declared[name] != nil && declared[name].Secret {
			continue
		}
		for _, secretName := range secret.MarkerNames(domain.Format(stored[name].value)) {
			// The password of a URL is meant as one, wherever it comes from.
			if secretName != secret.InputPrefix+name && !strings.HasSuffix(secretName, credential.EmbeddedSuffix) {
				texts = append(texts, maskedText{
					secret: secretName,
					place:  "the input " + name,
					remedy: "give that input again",
					record: stored[name].record,
					input:  name,
				})
			}
		}
	}
	return texts
}

// confirmSecrets returns an error unless each text's secret still has its earlier value.
// It tests the record's check and, where that cannot be done, asks the user to confirm.
func (r *resumption) confirmSecrets(ctx context.Context, texts []maskedText, inputs map[string]storedInput) error {
	var unchecked []maskedText
	for _, text := range texts {
		same, canTell := r.exec.secrets.verify(text.record.Checks, r.exec.info.ID, text.secret)
		if !canTell {
			unchecked = append(unchecked, text)
		} else if !same {
			return text.changed()
		}
	}
	confirmed := map[string]bool{}
	intents := map[string]*secretIntent{}
	isMeant := func(text maskedText) bool {
		if text.input != "" {
			return isOwnValue(text, inputs[text.input].value)
		}
		if intents[text.secret] == nil {
			intents[text.secret] = r.newSecretIntent(text.secret, inputs)
		}
		return intents[text.secret].isIntended(text.record.Path)
	}
	for _, text := range unchecked {
		switch {
		case r.exec.options.SameSecrets || confirmed[text.secret] || r.wasMistakenForSecret(text.secret):
		case text.record.Checks == nil && isMeant(text):
		case r.userConfirms(ctx, text):
			confirmed[text.secret] = true
		default:
			return domain.Errorf(domain.BadUsage, "the secret %s stood in %s, which the run still needs, and awf cannot tell whether it has changed: %s\n"+
				"If it has changed, %s\nIf it has not, add --same-secrets", text.secret, text.place, text.whyUnchecked(), text.remedy)
		}
	}
	return nil
}

func (t maskedText) whyUnchecked() string {
	switch {
	case t.record.Checks == nil:
		return "an older awf stored that"
	case t.record.Checks.Key == "":
		return "it could not make its key file in $XDG_STATE_HOME or ~/.local/state"
	}
	return "that was stored under another key file, as on another machine"
}

// isOwnValue reports whether an input's whole value is a secret that was given as an input, or in that input's variable.
// Any other variable may equal it by chance, as POSTGRES_PASSWORD may equal the name of a database.
func isOwnValue(text maskedText, value domain.Value) bool {
	isGiven := strings.HasPrefix(text.secret, secret.InputPrefix) || text.secret == credential.VariableFor(text.input)
	return isGiven && value == secret.Marker(text.secret)
}

// wasMistakenForSecret reports whether a marker names a setting, such as SECRET_BACKEND, that version 0.11 masked.
func (r *resumption) wasMistakenForSecret(name string) bool {
	value, isVariable := r.exec.engine.environment()[name]
	return isVariable && credential.IsFormerSecret(name, value)
}

func (r *resumption) userConfirms(ctx context.Context, text maskedText) bool {
	if !r.exec.options.AskSecrets {
		return false
	}
	answer, err := r.exec.options.Frontend.Ask(ctx, &run.Question{
		Kind: run.ApprovalQuestion, Title: fmt.Sprintf("Is the secret %s still the same?", text.secret),
		Detail:  fmt.Sprintf("It stood in %s, which the run still needs. Its present value will take that place.", text.place),
		Options: yesOrNo("It is the same", "It has changed"),
	})
	return err == nil && answer == approveOption
}
