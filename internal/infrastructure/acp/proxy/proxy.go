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
	// lanes has the one from the agent under true.
	lanes map[bool]*lane
}

// Run relays until a side ends, an interceptor fails or ctx ends. After the client's end it calls endInput, if set, and lets
// the agent finish. The caller closes the streams.
func Run(ctx context.Context, in io.Reader, out io.Writer, agent io.ReadWriter, endInput func(), chain []Interceptor) (err error) {
	toClient, toAgent := gate.New(nil, out, gate.Options{}), gate.New(nil, agent, gate.Options{Grace: grace})
	defer toClient.Close()
	r := &relay{chain, map[bool]*lane{true: {to: toClient}, false: {to: toAgent}}}
	clientEnded, agentEnded := make(chan error, 1), make(chan error, 1)
	go func() { clientEnded <- r.pump(false, in) }()
	go func() { agentEnded <- r.pump(true, agent) }()
	var overdue <-chan time.Time
	for {
		select {
		case err = <-clientEnded:
			if err == nil {
				if toAgent.Close(); endInput != nil {
					endInput()
				}
				overdue = time.After(grace)
				continue
			}
		case err = <-agentEnded:
			if err == nil && overdue == nil {
				err = domain.Errorf(domain.AgentExited, "the agent has ended")
			}
		case <-overdue:
		case <-toClient.Ended():
		case <-ctx.Done():
		}
		return err
	}
}

// pump sends one side's frames on until they end. Its error is an interceptor's or the stream's.
func (r *relay) pump(fromAgent bool, in io.Reader) (failure error) {
	for frames := gate.NewReader(in); failure == nil; {
		frame, err := frames.Next()
		if bad, oversized := errors.AsType[*gate.BadFrame](err); oversized {
			failure = r.send(Message{FromAgent: fromAgent, Header: gate.Header{ID: bad.ID, Method: bad.Method}}.drop(bad.Code, bad.Error())...)
		} else if failure = r.send(NewMessage(fromAgent, frame)); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return failure
}

// send takes messages through the chain, and after each the answers that it has drawn.
func (r *relay) send(messages ...Message) (err error) {
	for _, m := range messages {
		var answers []Message
		r.lanes[m.FromAgent].Lock()
		failure := r.pass(m, r.chain, &answers)
		r.lanes[m.FromAgent].Unlock()
		err = cmp.Or(err, failure, r.send(answers...))
	}
	return err
}

func (r *relay) pass(m Message, chain []Interceptor, answers *[]Message) error {
	if len(chain) == 0 {
		if m.Frame != nil {
			_ = r.lanes[m.FromAgent].to.Send(append(slices.Clip(m.Frame), '\n')) // Run learns of a side that has gone.
		}
		return nil
	}
	next, err := chain[0](m)
	for _, n := range next {
		if n.FromAgent == m.FromAgent {
			err = cmp.Or(err, r.pass(n, chain[1:], answers))
		} else {
			*answers = append(*answers, n)
		}
	}
	return err
}
