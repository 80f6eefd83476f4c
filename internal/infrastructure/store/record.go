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

// appendRecord adds a line to the buffer.
func appendRecord(buffer *bytes.Buffer, r record) error {
	if r.Kind == run.AgentUpdated && len(r.Update.Raw) > 0 {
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
	return encoder.Encode(record{Format: r.Format, Event: secret.Rewriter(escapeBytes).Event(r.Event), Escaped: true})
}

// appendUpdate takes a sixth of the encoder's time, which would scan Raw once more. An agent sends thousands.
func appendUpdate(line []byte, e *run.Event) []byte {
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
func decodeEvent(line []byte, first bool) (run.Event, error) {
	var r record
	err := json.Unmarshal(line, &r)
	if err != nil && servesViewers(run.EventKind(gjson.GetBytes(line, "kind").Str)) && gjson.ValidBytes(line) {
		err = json.Unmarshal(cutNesting(line, shownNesting), &r)
	}
	if err != nil {
		return run.Event{}, err
	}
	if !complete(&r.Event) || first != (r.Kind == run.RunStarted) {
		return run.Event{}, fmt.Errorf("an event of kind %q is incomplete, unknown or out of place", r.Kind)
	}
	if r.Escaped {
		return secret.Rewriter(unescapeBytes).Event(r.Event), nil
	}
	return r.Event, nil
}

// skimEvent is decodeEvent for a replay, which reads no more than the time of the records that only viewers need.
// They are most of a run with an agent, and each answer to a question replays the run.
func skimEvent(line []byte, first bool) (run.Event, error) {
	if kind := run.EventKind(gjson.GetBytes(line, "kind").Str); !first && (kind == run.StepOutput || kind == run.AgentUpdated) && gjson.ValidBytes(line) {
		moment, err := time.Parse(time.RFC3339Nano, gjson.GetBytes(line, "time").Str)
		return run.Event{Kind: kind, Time: moment}, err
	}
	return decodeEvent(line, first)
}

// showEvent is decodeEvent for a viewer.
func showEvent(line []byte, first bool) (run.Event, error) {
	event, err := decodeEvent(line, first)
	return secret.Shown(event), err
}

// lineDecoder is showEvent or skimEvent.
type lineDecoder func(line []byte, first bool) (run.Event, error)

func complete(e *run.Event) bool {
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
	case run.RunFinished:
		return e.Outcome != nil
	}
	return false
}

// decodeEvents reads lines that follow skipped others, on all cores. It reports the first damaged one.
func decodeEvents(file *os.File, lines [][]byte, skipped int, decode lineDecoder) ([]run.Event, error) {
	const batch = 256
	events := make([]run.Event, len(lines))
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
