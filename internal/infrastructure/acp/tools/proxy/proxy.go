// Package proxy relays frames between a client and an agent, through a chain of interceptors.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/jsonrpc"
)

// grace is how long an agent may go on after the client has gone.
const grace = 5 * time.Second

// Interceptor returns what takes a message's place: itself, a changed one, an answer that goes the other way, or nothing.
// Each direction calls it from a goroutine of its own. An error ends the proxy.
type Interceptor func(Message) ([]Message, error)

// lane is one direction. Its lock keeps the order from the first interceptor to the receiver.
type lane struct {
	sync.Mutex
	to *gate.Gate
}

type relay struct {
	chain []Interceptor
	lanes map[bool]*lane // by Message.FromAgent
	// pending holds the requests that have gone to the agent and whose response has not gone to the client.
	pending jsonrpc.Pending[struct{}]
	// unanswered counts them.
	unanswered sync.WaitGroup
}

// Run relays until a side ends, an interceptor fails or ctx ends. After the client's end it calls endInput and lets
// the agent finish; if endInput is nil, it waits only for the open requests. The caller closes the streams.
func Run(ctx context.Context, in io.Reader, out io.Writer, agent io.ReadWriter, endInput func(), chain []Interceptor) error {
	// The gates are never started: they serve only as bounded writers that notice a stall.
	toClient := gate.New(nil, out, gate.Options{})
	defer toClient.Close()
	toAgent := gate.New(nil, agent, gate.Options{Grace: grace})
	defer func() { go toAgent.Close() }() // The proxy does not wait for an agent that has stopped reading.
	r := &relay{chain: chain, lanes: map[bool]*lane{true: {to: toClient}, false: {to: toAgent}}}
	ended := make(chan error, 3)
	var clientLeft atomic.Bool
	go func() {
		if err := r.pump(false, in); !errors.Is(err, io.EOF) {
			ended <- err
			return
		}
		clientLeft.Store(true)
		toAgent.Close()
		time.AfterFunc(grace, func() { ended <- io.EOF })
		if endInput != nil {
			endInput()
			return
		}
		r.unanswered.Wait()
		ended <- io.EOF
	}()
	go func() { ended <- r.pump(true, agent) }()
	select {
	case err := <-ended:
		r.failPending()
		if !errors.Is(err, io.EOF) {
			return err
		} else if !clientLeft.Load() {
			return domain.Errorf(domain.AgentExited, "the agent has ended")
		}
	case <-toClient.Ended():
	case <-ctx.Done():
	}
	return nil
}

// pump sends one side's frames on until the stream or an interceptor gives an error, such as io.EOF.
func (r *relay) pump(fromAgent bool, in io.Reader) (failure error) {
	for frames := jsonrpc.NewReader(in); failure == nil; {
		frame, err := frames.Next()
		if bad, oversized := errors.AsType[*jsonrpc.BadFrame](err); oversized {
			skipped := Message{FromAgent: fromAgent, Message: jsonrpc.Message{ID: bad.ID, Method: bad.Method}}
			failure = r.send(skipped.drop(bad.Code, bad.Error())...)
		} else {
			failure = cmp.Or(r.send(NewMessage(fromAgent, frame)), err)
		}
	}
	return failure
}

// send takes messages through the chain. The answers that interceptors give to a message go through it next.
func (r *relay) send(messages ...Message) (err error) {
	for _, m := range messages {
		answers, failure := r.forward(m)
		err = cmp.Or(err, failure, r.send(answers...))
	}
	return err
}

// forward takes one message through the chain and delivers what comes out. It returns what must go the other way.
func (r *relay) forward(m Message) (answers []Message, err error) {
	lane := r.lanes[m.FromAgent]
	lane.Lock()
	defer lane.Unlock()
	onward := []Message{m}
	for _, intercept := range r.chain {
		arrived := onward
		onward = nil
		for _, each := range arrived {
			results, failure := intercept(each)
			err = cmp.Or(err, failure)
			for _, result := range results {
				if result.FromAgent == m.FromAgent {
					onward = append(onward, result)
				} else {
					answers = append(answers, result)
				}
			}
		}
	}
	for _, each := range onward {
		if each.Frame != nil {
			r.deliver(each)
		}
	}
	return answers, err
}

func (r *relay) deliver(m Message) {
	if !m.FromAgent && m.IsRequest() {
		r.unanswered.Add(1)
		if !r.pending.Add(m.ID, struct{}{}) {
			r.unanswered.Done()
		}
	}
	_ = r.lanes[m.FromAgent].to.Send(jsonrpc.Line(m.Frame)) // Run learns of a side that has gone.
	if m.FromAgent && m.IsResponse() {
		if _, found := r.pending.Take(m.ID); found {
			r.unanswered.Done()
		}
	}
}

// failPending answers each pending request with an error in the agent's name.
func (r *relay) failPending() {
	for _, id := range r.pending.IDs() {
		response := jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, "the agent has ended")
		_ = r.send(NewMessage(true, response)) // The error that ended the proxy matters more.
	}
}
