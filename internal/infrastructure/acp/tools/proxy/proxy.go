// Package proxy relays frames between a client and an agent, through a chain of interceptors.
package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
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
	open  openRequests
}

// Run relays until a side ends, an interceptor fails or ctx ends. After the client's end it calls endInput and lets
// the agent finish; if endInput is nil, it waits only for the open requests. The caller closes the streams.
func Run(ctx context.Context, in io.Reader, out io.Writer, agent io.ReadWriter, endInput func(), chain []Interceptor) error {
	toClient, toAgent := gate.New(nil, out, gate.Options{}), gate.New(nil, agent, gate.Options{Grace: grace})
	defer toClient.Close()
	r := &relay{chain: chain, lanes: map[bool]*lane{true: {to: toClient}, false: {to: toAgent}}}
	r.open.ids = map[idKey]json.RawMessage{}
	ended := make(chan error, 3)
	var left atomic.Bool
	go func() {
		if err := r.pump(false, in); !errors.Is(err, io.EOF) {
			ended <- err
			return
		}
		left.Store(true)
		toAgent.Close()
		time.AfterFunc(grace, func() { ended <- io.EOF })
		if endInput != nil {
			endInput()
			return
		}
		r.open.count.Wait()
		ended <- io.EOF
	}()
	go func() { ended <- r.pump(true, agent) }()
	select {
	case err := <-ended:
		_ = r.send(r.open.failures()...) // What ended the proxy matters more.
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
			r.deliver(n)
		}
		r.lanes[m.FromAgent].Unlock()
		err = cmp.Or(err, r.send(going[!m.FromAgent]...))
	}
	return err
}

func (r *relay) deliver(m Message) {
	if !m.FromAgent && m.IsRequest() {
		r.open.add(m)
	}
	_ = r.lanes[m.FromAgent].to.Send(append(slices.Clip(m.Frame), '\n')) // Run learns of a side that has gone.
	if m.FromAgent && m.IsResponse() {
		r.open.remove(m)
	}
}
