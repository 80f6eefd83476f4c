// Package proxy relays frames between a client and an agent, through a chain of interceptors.
package proxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/trace"
)

// grace is how long an agent may go on after the client has gone.
const grace = 5 * time.Second

// Message is a frame on its way. Frame is valid while an interceptor runs.
type Message struct {
	FromAgent bool
	// Frame has no newline. Nil says that the sender has ended.
	Frame []byte
	gate.Header
	// Bad is set if Frame is no JSON-RPC message.
	Bad *gate.BadFrame
}

// NewMessage parses a frame.
func NewMessage(fromAgent bool, frame []byte) Message {
	header, err := gate.ParseHeader(frame)
	m := Message{FromAgent: fromAgent, Frame: frame, Header: header}
	if m.Bad, _ = errors.AsType[*gate.BadFrame](err); m.Bad != nil {
		m.ID, m.Method = m.Bad.ID, m.Bad.Method
	}
	return m
}

// Interceptor returns what takes a message's place: itself, a changed one, an answer that goes the other way, or nothing.
// Each direction calls it from a goroutine of its own. An error ends the proxy.
type Interceptor func(Message) ([]Message, error)

// answer responds to a request in the receiver's name.
func (m Message) answer(result json.RawMessage, failure *gate.Error) []Message {
	frame, _ := json.Marshal(gate.Header{JSONRPC: "2.0", ID: m.ID, Result: result, Error: failure})
	return []Message{NewMessage(!m.FromAgent, frame)}
}

// drop removes a message so that nobody waits for it: a request is answered with an error, and a response becomes one.
func (m Message) drop(code int, reason string) []Message {
	if m.ID == nil {
		return nil
	}
	m.FromAgent = m.FromAgent != m.IsResponse()
	return m.answer(nil, &gate.Error{Code: code, Message: reason})
}

// lane is one direction. Its lock keeps the order from the first interceptor to the receiver.
type lane struct {
	sync.Mutex
	to *gate.Gate
}

type relay struct {
	chain []Interceptor
	lanes map[bool]*lane // by Message.FromAgent
}

// Run relays until a side ends, an interceptor fails or ctx ends. After the client's end it calls endInput, if set, and lets
// the agent finish. The caller closes the streams.
func Run(ctx context.Context, in io.Reader, out io.Writer, agent io.ReadWriter, endInput func(), chain []Interceptor) error {
	toClient, toAgent := gate.New(nil, out, gate.Options{}), gate.New(nil, agent, gate.Options{Grace: grace})
	defer toClient.Close()
	r := &relay{chain, map[bool]*lane{true: {to: toClient}, false: {to: toAgent}}}
	ended := make(chan error, 3)
	var left atomic.Bool
	go func() {
		if err := r.pump(false, in); !errors.Is(err, io.EOF) {
			ended <- err
			return
		}
		left.Store(true)
		if toAgent.Close(); endInput != nil {
			endInput()
		}
		time.AfterFunc(grace, func() { ended <- nil })
	}()
	go func() { ended <- r.pump(true, agent) }()
	select {
	case err := <-ended:
		if !errors.Is(err, io.EOF) {
			return err
		} else if !left.Load() {
			return domain.Errorf(domain.AgentExited, "the agent has ended")
		}
	case <-toClient.Ended():
	case <-ctx.Done():
	}
	return nil
}

// pump sends one side's frames on until the stream or an interceptor gives an error, such as io.EOF.
func (r *relay) pump(fromAgent bool, in io.Reader) (failure error) {
	for frames := gate.NewReader(in); failure == nil; {
		frame, err := frames.Next()
		if bad, oversized := errors.AsType[*gate.BadFrame](err); oversized {
			failure = r.send(Message{FromAgent: fromAgent, Header: gate.Header{ID: bad.ID, Method: bad.Method}}.drop(bad.Code, bad.Error())...)
		} else {
			failure = cmp.Or(r.send(NewMessage(fromAgent, frame)), err)
		}
	}
	return failure
}

// send takes messages through the chain, and after each the answers that it has drawn.
func (r *relay) send(messages ...Message) (err error) {
	for _, m := range messages {
		r.lanes[m.FromAgent].Lock()
		going := map[bool][]Message{m.FromAgent: {m}} // by sender
		for _, intercept := range r.chain {
			arrived := going[m.FromAgent]
			going[m.FromAgent] = nil
			for _, each := range arrived {
				next, failure := intercept(each)
				for _, n := range next {
					going[n.FromAgent] = append(going[n.FromAgent], n)
				}
				err = cmp.Or(err, failure)
			}
		}
		for _, n := range slices.DeleteFunc(going[m.FromAgent], func(n Message) bool { return n.Frame == nil }) {
			_ = r.lanes[m.FromAgent].to.Send(append(slices.Clip(n.Frame), '\n')) // Run learns of a side that has gone.
		}
		r.lanes[m.FromAgent].Unlock()
		err = cmp.Or(err, r.send(going[!m.FromAgent]...))
	}
	return err
}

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
