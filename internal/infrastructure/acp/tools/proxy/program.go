package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/tools/trace"
)

// Program lets an outside program decide: a line to it for each frame, and a line back. stop must end it.
// If it fails or is silent for too long, the proxy ends.
func Program(name string, to io.Writer, from io.Reader, patience time.Duration, stop func()) Interceptor {
	lines := gate.NewReader(from)
	return guard(func(m Message) (next []Message, err error) {
		defer time.AfterFunc(patience, stop).Stop()
		_, _ = fmt.Fprintf(to, "{\"from\":%q,\"frame\":%s}\n", trace.Side(m.FromAgent), m.Frame) // Reading tells of its end.
		if line, ended := lines.Next(); ended != nil {
			err = fmt.Errorf("it has ended, or gave no verdict in %v", patience)
		} else if next, err = m.obey(line); err == nil {
			return next, nil
		}
		stop()
		err = domain.Errorf(domain.ExecutionFailed, "the interceptor %q failed: %v", name, err)
		return m.drop(gate.CodeInternal, "an interceptor of the proxy failed"), err
	})
}

// obey carries out a program's verdict.
func (m Message) obey(line []byte) ([]Message, error) {
	var verdict struct {
		Action        string
		Frame, Result json.RawMessage
		Error         *gate.Error
	}
	if json.Unmarshal(line, &verdict) != nil {
		return nil, errors.New("its line is no JSON verdict")
	}
	switch changed := NewMessage(m.FromAgent, verdict.Frame); {
	case verdict.Action == "pass":
		return []Message{m}, nil
	case verdict.Action == "drop":
		return m.drop(gate.CodeInternal, "the proxy dropped the message"), nil
	case verdict.Action == "change" && changed.Bad == nil && bytes.Equal(changed.ID, m.ID) && changed.IsResponse() == m.IsResponse():
		return []Message{changed}, nil
	case verdict.Action == "answer" && m.IsRequest() && (verdict.Result == nil) != (verdict.Error == nil):
		return m.answer(verdict.Result, verdict.Error), nil
	}
	return nil, errors.New("the action must be pass, drop, change (with a frame of the same kind and id) or answer (a request, with result or error)")
}
