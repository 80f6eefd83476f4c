package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
)

// record is one line of a run.
type record struct {
	Format int `json:"format,omitempty"`
	domain.Event
	// Escaped is set if the event's texts went through escapeBytes.
	Escaped bool `json:"escaped,omitempty"`
}

// appendRecord adds a line to the buffer.
func appendRecord(buffer *bytes.Buffer, r record) error {
	if r.Kind == domain.AgentUpdated && len(r.Update.Raw) > 0 {
		buffer.Write(appendUpdate(buffer.AvailableBuffer(), &r.Event))
		return nil
	}
	start, encoder := buffer.Len(), newEncoder(buffer)
	if err := encoder.Encode(r); err != nil {
		return err
	}
	if err := checkNesting(&r.Event, buffer.Bytes()[start:]); err != nil {
		buffer.Truncate(start)
		return err
	}
	// The encoder writes this escape only in place of a byte that is not UTF-8.
	if !bytes.Contains(buffer.Bytes()[start:], []byte(`\ufffd`)) {
		return nil
	}
	buffer.Truncate(start)
	return encoder.Encode(record{Format: r.Format, Event: domain.Rewriter(escapeBytes).Event(r.Event), Escaped: true})
}

// appendUpdate takes a sixth of the encoder's time, which would scan Raw once more. An agent sends thousands.
func appendUpdate(line []byte, e *domain.Event) []byte {
	member := func(key, text string) {
		if text != "" {
			line = append(gjson.AppendJSONString(append(line, key...), text), ',')
		}
	}
	line = append(e.Time.AppendFormat(append(line, `{"kind":"agent_update","time":"`...), time.RFC3339Nano), `",`...)
	member(`"path":`, string(e.Path))
	line = append(line, `"update":{`...)
	member(`"kind":`, e.Update.Kind)
	member(`"text":`, e.Update.Text)
	member(`"tool":`, e.Update.ToolID)
	member(`"title":`, e.Update.Title)
	member(`"status":`, e.Update.Status)
	return append(append(append(line, `"raw":`...), e.Update.Raw...), "}}\n"...)
}

// decodeEvent reads a line, and makes sure that the event has the part that its kind promises.
func decodeEvent(line []byte, first bool) (domain.Event, error) {
	var r record
	err := json.Unmarshal(line, &r)
	if err != nil && servesViewers(domain.EventKind(gjson.GetBytes(line, "kind").Str)) && gjson.ValidBytes(line) {
		err = json.Unmarshal(cutNesting(line, shownNesting), &r)
	}
	if err != nil {
		return domain.Event{}, err
	}
	if !complete(&r.Event) || first != (r.Kind == domain.RunStarted) {
		return domain.Event{}, fmt.Errorf("an event of kind %q is incomplete, unknown or out of place", r.Kind)
	}
	if r.Escaped {
		return domain.Rewriter(unescapeBytes).Event(r.Event), nil
	}
	return r.Event, nil
}

// skimEvent is decodeEvent for a replay, which reads no more than the time of the records that only viewers need.
// They are most of a run with an agent, and each answer to a question replays the run.
func skimEvent(line []byte, first bool) (domain.Event, error) {
	if kind := domain.EventKind(gjson.GetBytes(line, "kind").Str); !first && (kind == domain.StepOutput || kind == domain.AgentUpdated) && gjson.ValidBytes(line) {
		moment, err := time.Parse(time.RFC3339Nano, gjson.GetBytes(line, "time").Str)
		return domain.Event{Kind: kind, Time: moment}, err
	}
	return decodeEvent(line, first)
}

// showEvent is decodeEvent for a viewer.
func showEvent(line []byte, first bool) (domain.Event, error) {
	event, err := decodeEvent(line, first)
	return event.Shown(), err
}

// lineDecoder is showEvent or skimEvent.
type lineDecoder func(line []byte, first bool) (domain.Event, error)

func complete(e *domain.Event) bool {
	switch e.Kind {
	case domain.RunStarted:
		return e.Run != nil
	case domain.RunResumed:
		return e.Resume != nil
	case domain.StepStarted:
		return e.Step != nil
	case domain.StepOutput:
		return e.Output != nil
	case domain.AgentUpdated:
		return e.Update != nil
	case domain.Progressed:
		return e.Progress != nil
	case domain.StepFinished:
		return e.Result != nil
	case domain.Decided:
		return e.Decision != nil
	case domain.Asked:
		return e.Question != nil
	case domain.Answered:
		return e.Answer != nil
	case domain.Noticed:
		return e.Notice != nil
	case domain.RunFinished:
		return e.Outcome != nil
	}
	return false
}

// decodeEvents reads lines that follow skipped others, on all cores. It reports the first damaged one.
func decodeEvents(file *os.File, lines [][]byte, skipped int, decode lineDecoder) ([]domain.Event, error) {
	const batch = 256
	events := make([]domain.Event, len(lines))
	errs := make([]error, len(lines)/batch+1)
	var decoding sync.WaitGroup
	for start := 0; start < len(lines); start += batch {
		decoding.Go(func() {
			for i := start; i < min(start+batch, len(lines)); i++ {
				var err error
				if events[i], err = decode(lines[i], skipped+i == 0); err != nil {
					errs[start/batch] = damaged(file, skipped+i+1, err)
					return
				}
			}
		})
	}
	decoding.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return events, nil
}
