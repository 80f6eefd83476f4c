package proxy

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/tools/trace"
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
		frames := masker.FromAgent
		if m.Frame == nil || strings.HasPrefix(m.Method, "fs/") || strings.HasPrefix(m.Method, "terminal/") {
			frames = func(untouched []byte) [][]byte { return append(masker.Flush(), untouched) }
		}
		for _, frame := range frames(m.Frame) {
			next = append(next, NewMessage(true, frame))
		}
		return next, nil
	}
}

// guard makes an interceptor that calls decide for one message at a time. It drops bad frames, which decide could not judge.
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
	literal := regexp.QuoteMeta(strings.ToValidUTF8(list, ""))
	alternatives := strings.NewReplacer(`\*`, ".*", ",", "|", " ", "|").Replace(literal)
	denied := regexp.MustCompile("(?s)^(" + alternatives + ")$")
	return guard(func(m Message) ([]Message, error) {
		if !m.IsResponse() && denied.MatchString(m.Method) {
			return m.drop(jsonrpc.CodeNoMethod, "the proxy denies "+m.Method), nil
		}
		return []Message{m}, nil
	})
}

// Permissions answers the permission requests that a policy decides, and passes the others on.
func Permissions(policy workflow.Policy) Interceptor { return PermissionsIn(policy, "") }

// PermissionsIn is Permissions where dir is the directory of each session that it has not seen opened.
func PermissionsIn(policy workflow.Policy, dir string) Interceptor {
	known := newSessions()
	return guard(func(m Message) ([]Message, error) {
		params := gjson.ParseBytes(m.Params)
		known.noteDirectories(m, params)
		call := known.noteCall(m, params)
		allow, decided := policy.Decide(call.Kind, false)
		if !decided || !m.IsRequest() || m.Method != "session/request_permission" {
			return []Message{m}, nil
		}
		if allow && policy != workflow.AllowAll && known.boundary(params.Get("sessionId").Str, dir).Objection(call) != "" {
			return []Message{m}, nil
		}
		switch option := choose(params, policy, allow); {
		case option != "":
			return m.answerPermission(permissionOutcome{Outcome: "selected", OptionID: json.RawMessage(option)}), nil
		case !allow:
			return m.answerPermission(permissionOutcome{Outcome: "cancelled"}), nil
		}
		return []Message{m}, nil
	})
}

type permissionOutcome struct {
	Outcome  string          `json:"outcome"`
	OptionID json.RawMessage `json:"optionId,omitempty"`
}

func (m Message) answerPermission(outcome permissionOutcome) []Message {
	return m.answer(jsonrpc.Marshal(map[string]permissionOutcome{"outcome": outcome}), nil)
}

// choose returns the JSON of the id of the option that carries out a policy's decision, or "".
func choose(params gjson.Result, policy workflow.Policy, allow bool) (id string) {
	var request run.Question
	for _, option := range params.Get("options").Array() {
		kind := run.OptionKind(option.Get("kind").Str)
		request.Options = append(request.Options, run.Option{ID: option.Get("optionId").Raw, Kind: kind})
	}
	if allow {
		return request.Grant(policy)
	}
	return request.FirstOption(run.RejectOnce)
}
