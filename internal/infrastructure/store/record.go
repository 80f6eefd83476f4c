package store

import (
	"bytes"
	"encoding/json"
	"fmt"

	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

// record is one line of a run.
type record struct {
	Format int `json:"format,omitempty"`
	run.Event
	// Escaped is set if the event's texts went through escapeBytes.
	Escaped bool `json:"escaped,omitempty"`
}

// appendRecord adds a record to the buffer as one line, or nothing if it fails.
func appendRecord(buffer *bytes.Buffer, r record) error {
	if r.Update != nil && nestsTooDeeply(r.Update.Raw) {
		update := *r.Update
		update.Raw = cutNesting(update.Raw, shownNesting)
		r.Update = &update
	}
	start := buffer.Len()
	encoder := newEncoder(buffer)
	if err := encoder.Encode(r); err != nil {
		return err
	}
	line := buffer.Bytes()[start:]
	if !servesViewers(r.Kind) && nestsTooDeeply(line) {
		buffer.Truncate(start)
		return fmt.Errorf("a value of %q is nested too deeply; a record holds %d levels", r.Path, maxNesting)
	}
	// The encoder writes this escape in place of a byte that is not UTF-8, which would be lost.
	if !bytes.Contains(line, []byte(`\ufffd`)) {
		return nil
	}
	buffer.Truncate(start)
	return encoder.Encode(record{Format: r.Format, Event: secret.Rewriter(escapeBytes).Event(r.Event), Escaped: true})
}

// decodeEvent reads a line, and makes sure that the event has the part that its kind promises.
func decodeEvent(line []byte, isFirst bool) (run.Event, error) {
	var r record
	err := json.Unmarshal(line, &r)
	if err != nil && nestsTooDeeply(line) {
		if json.Unmarshal(cutNesting(line, shownNesting), &r) == nil && servesViewers(r.Kind) {
			err = nil
		}
	}
	if err != nil {
		return run.Event{}, err
	}
	if !isComplete(&r.Event) || isFirst != (r.Kind == run.RunStarted) {
		return run.Event{}, fmt.Errorf("an event of kind %q is incomplete, unknown or out of place", r.Kind)
	}
	if r.Escaped {
		return secret.Rewriter(unescapeBytes).Event(r.Event), nil
	}
	return r.Event, nil
}

// withoutOutput keeps only the kind and time of live output and of agents' updates.
// Replay does not read them, and they can be far larger than the rest of a run.
func withoutOutput(event run.Event) run.Event {
	if event.Kind == run.StepOutput || event.Kind == run.AgentUpdated {
		return run.Event{Kind: event.Kind, Time: event.Time}
	}
	return event
}

// isComplete reports whether an event is of a known kind, and has the field that goes with it.
func isComplete(e *run.Event) bool {
	switch e.Kind {
	case run.RunStarted:
		return e.Run != nil
	case run.RunResumed:
		return e.Resume != nil
	case run.StepStarted:
		return e.Step != nil
	case run.StepOutput:
		return e.Output != nil
	case run.AgentUpdated:
		return e.Update != nil
	case run.Progressed:
		return e.Progress != nil
	case run.StepFinished:
		return e.Result != nil
	case run.Decided:
		return e.Decision != nil
	case run.Asked:
		return e.Question != nil
	case run.Answered:
		return e.Answer != nil
	case run.Noticed:
		return e.Notice != nil
	case run.WaitStarted:
		return e.Wait != nil
	case run.TurnStarted, run.TurnSpent, run.TurnEnded:
		return e.Turn != nil
	case run.WaitEnded:
		return true
	case run.FellBack:
		return e.Fallback != nil
	case run.RunFinished:
		return e.Outcome != nil
	}
	return false
}
