package engine

import (
	"context"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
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

func (r *resumption) maskedOutput(secret string, record *run.Event) maskedText {
	visit := record.Path.Visit()
	return maskedText{
		secret: secret,
		place:  "what " + string(visit) + " printed",
		remedy: "run that step again with --from " + r.exec.history.FromArgument(visit),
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
			texts = append(texts, r.maskedOutput(secret, record.Event))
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
					lost = r.maskedOutput(name, event).changed()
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
	return append(names, secret.LogMarkerNames(&result)...)
}
