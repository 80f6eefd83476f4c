package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/tools/trace"
)

// Program lets an outside program decide. It gets a line for each frame, and answers with a verdict on one line.
// If it fails or takes longer than timeout, the proxy ends. The function stop must end the program.
func Program(name string, to io.Writer, from io.Reader, timeout time.Duration, stop func()) Interceptor {
	lines := jsonrpc.NewReader(from)
	return guard(func(m Message) (next []Message, err error) {
		defer time.AfterFunc(timeout, stop).Stop()
		_, _ = fmt.Fprintf(to, "{\"from\":%q,\"frame\":%s}\n", trace.Side(m.FromAgent), m.Frame) // The read below notices its end.
		if line, ended := lines.Next(); ended != nil {
			err = fmt.Errorf("it has ended, or gave no verdict in %v", timeout)
		} else if next, err = m.applyVerdict(line); err == nil {
			return next, nil
		}
		stop()
		err = domain.Errorf(domain.ExecutionFailed, "the interceptor %q failed: %v", name, err)
		return m.drop(jsonrpc.CodeInternal, "an interceptor of the proxy failed"), err
	})
}

// applyVerdict carries out a program's verdict.
func (m Message) applyVerdict(line []byte) ([]Message, error) {
	var verdict struct {
		Action        string
		Frame, Result json.RawMessage
		Error         *jsonrpc.Error
	}
	if json.Unmarshal(line, &verdict) != nil {
		return nil, errors.New("its line is no JSON verdict")
	}
	switch changed := NewMessage(m.FromAgent, verdict.Frame); {
	case verdict.Action == "pass":
		return []Message{m}, nil
	case verdict.Action == "drop":
		return m.drop(jsonrpc.CodeInternal, "the proxy dropped the message"), nil
	case verdict.Action == "change" && changed.Bad == nil && bytes.Equal(changed.ID, m.ID) && changed.IsResponse() == m.IsResponse():
		return []Message{changed}, nil
	case verdict.Action == "answer" && m.IsRequest() && (verdict.Result == nil) != (verdict.Error == nil):
		return m.answer(verdict.Result, verdict.Error), nil
	}
	return nil, errors.New("the action must be pass, drop, change (with a frame of the same kind and id) " +
		"or answer (a request, with result or error)")
}
