package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/trace"
)

// Trace shows each frame to the tap of a client.
func Trace(tap func(outgoing bool, frame []byte)) Interceptor {
	return func(m Message) ([]Message, error) {
		if m.Frame != nil {
			tap(!m.FromAgent, m.Frame)
		}
		return []Message{m}, nil
	}
}

// Mask hides secrets from the client. The agent still gets them, and so do the files and commands
// that it asks the client to write and run, which a mask would damage.
func Mask(masker *trace.Masker) Interceptor {
	var mu sync.Mutex
	return func(m Message) (next []Message, _ error) {
		mu.Lock()
		defer mu.Unlock()
		if !m.FromAgent {
			masker.FromClient(m.Frame)
			return []Message{m}, nil
		}
		var frames [][]byte
		if m.Frame == nil || strings.HasPrefix(m.Method, "fs/") || strings.HasPrefix(m.Method, "terminal/") {
			frames = append(masker.Flush(), m.Frame)
		} else {
			frames = masker.FromAgent(m.Frame)
		}
		for _, frame := range frames {
			next = append(next, NewMessage(true, frame))
		}
		return next, nil
	}
}

// guard makes an interceptor that decides, one message at a time. What it cannot read does not pass.
func guard(decide Interceptor) Interceptor {
	var mu sync.Mutex
	return func(m Message) ([]Message, error) {
		if m.Frame == nil {
			return []Message{m}, nil
		} else if m.Bad != nil {
			return m.drop(m.Bad.Code, m.Bad.Error()), nil
		}
		mu.Lock()
		defer mu.Unlock()
		return decide(m)
	}
}

// Deny drops the methods that match a list such as "fs/*,terminal/create".
func Deny(list string) Interceptor {
	denied := regexp.MustCompile("(?s)^(" + strings.NewReplacer(`\*`, ".*", ",", "|", " ", "|").Replace(regexp.QuoteMeta(strings.ToValidUTF8(list, ""))) + ")$")
	return guard(func(m Message) ([]Message, error) {
		if !m.IsResponse() && denied.MatchString(m.Method) {
			return m.drop(-32601, "the proxy denies "+m.Method), nil
		}
		return []Message{m}, nil
	})
}

// Permissions answers the permission requests that a policy decides, and passes the others on.
func Permissions(policy domain.Policy) Interceptor {
	kinds := map[string]string{} // of the open tool calls, as a request need not repeat it
	return guard(func(m Message) ([]Message, error) {
		params := gjson.ParseBytes(m.Params)
		call := params.Get("toolCall")
		if m.Method == "session/update" {
			call = params.Get("update")
		}
		id := params.Get("sessionId").Raw + call.Get("toolCallId").Raw
		kind, status := cmp.Or(call.Get("kind").Str, kinds[id]), call.Get("status").Str
		if kinds[id] = kind; !call.Get("toolCallId").Exists() || status == "completed" || status == "failed" {
			delete(kinds, id)
		}
		allow, decided := policy.Decide(kind, false)
		switch option := choose(params, policy, allow); {
		case !decided || !m.IsRequest() || m.Method != "session/request_permission":
		case option != "":
			return m.answer([]byte(`{"outcome":{"outcome":"selected","optionId":`+option+`}}`), nil), nil
		case !allow:
			return m.answer([]byte(`{"outcome":{"outcome":"cancelled"}}`), nil), nil
		}
		return []Message{m}, nil
	})
}

// choose picks an option by its kind. Only the policy that allows everything may give a standing grant.
func choose(params gjson.Result, policy domain.Policy, allow bool) (id string) {
	kind := map[bool]domain.OptionKind{true: domain.AllowOnce, false: domain.RejectOnce}[allow]
	if id = params.Get(`options.#(kind=="` + string(kind) + `").optionId`).Raw; id == "" && policy == domain.AllowAll {
		return params.Get(`options.#(kind=="allow_always").optionId`).Raw
	}
	return id
}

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
