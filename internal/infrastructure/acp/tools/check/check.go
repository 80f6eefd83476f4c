// Package check holds an agent to the contract of ACP, and to what editors need beyond it.
package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/tools/proxy"
	"awf/internal/infrastructure/acp/tools/trace"
)

// unknownVersion is a protocol version that no agent has.
const unknownVersion = 65535

// Suite says how to reach an agent, and what to ask it.
type Suite struct {
	// Open starts the agent. endInput is nil if the agent is not a process that we started.
	Open                    func() (agent io.ReadWriteCloser, endInput func(), err error)
	Dir, Prompt, SlowPrompt string
	Policy                  workflow.Policy
	Secrets                 secret.Set
	// Timeout is how long an answer may take. Pause is how long to listen for late frames, and to wait before cancelling.
	Timeout, Pause time.Duration
}

// probe is one conversation.
type probe struct {
	Suite
	ctx      context.Context
	agent    io.Writer
	incoming chan []byte
	log      *trace.Log
	permit   []proxy.Interceptor
	entries  []*trace.Entry
	findings []Finding

	// These are the frames that we have sent. Each is nil if the conversation never got that far.
	initialize, session, unknown, prompt, slow, cancel *trace.Entry
	// garbage is a line that is not JSON, and survival the request after it.
	garbage, survival *trace.Entry
	// stopped is the response to the slow prompt, if it came in time after the cancel.
	stopped *trace.Entry
	// ended is set once the agent's output has ended, and closed once we have ended its input.
	ended, closed bool
}

// Run talks to the agent twice, and judges what it said.
func (s Suite) Run(ctx context.Context) ([]Finding, error) {
	p, other := &probe{Suite: s, ctx: ctx}, &probe{Suite: s, ctx: ctx}
	if err := cmp.Or(p.connect(1), other.connect(unknownVersion)); err != nil {
		return nil, err
	}
	return p.judge(other.initialize), nil
}

// connect starts the agent and initializes it. With a known version, it then holds the whole conversation.
func (p *probe) connect(version int) error {
	agent, endInput, err := p.Open()
	if err != nil {
		return err
	}
	defer agent.Close()
	p.agent = agent
	p.incoming = make(chan []byte)
	p.log = trace.NewLog("", nil)
	p.permit = []proxy.Interceptor{proxy.PermissionsIn(p.Policy, p.Dir), proxy.Permissions(workflow.DenyAll)}
	ctx, end := context.WithCancelCause(p.ctx)
	defer end(nil)
	go func() {
		defer close(p.incoming)
		frames := jsonrpc.NewReader(agent)
		frame, err := frames.Next()
		for ; err == nil && ctx.Err() == nil; frame, err = frames.Next() {
			select {
			case p.incoming <- bytes.Clone(frame):
			case <-ctx.Done():
			}
		}
		end(err)
	}()
	p.initialize = p.call("initialize", jsonrpc.Marshal(initializeParams{ProtocolVersion: version}), p.Timeout)
	if p.initialize.Pair != nil && version != unknownVersion {
		p.converse(endInput)
	}
	if err := context.Cause(ctx); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("the conversation broke off: %w", err)
	}
	return nil
}

type initializeParams struct {
	ProtocolVersion    int      `json:"protocolVersion"`
	ClientCapabilities struct{} `json:"clientCapabilities"`
}

// converse follows initialize with the requests that the checks need.
func (p *probe) converse(endInput func()) {
	newSession := jsonrpc.Marshal(map[string]domain.Value{"cwd": p.Dir, "mcpServers": []string{}})
	p.session = p.call("session/new", newSession, p.Timeout)
	p.send(jsonrpc.Notification("_awf.check/notice", struct{}{}))
	p.unknown = p.call("_awf.check/unknown", jsonrpc.Marshal(struct{}{}), p.Timeout)
	if id := answer(p.session).Get("result.sessionId"); id.Exists() {
		p.runPrompts(json.RawMessage(id.Raw))
	}
	if endInput != nil && !p.ended {
		p.garbage = p.send([]byte(`{"jsonrpc":"2.0","id":`))
		p.survival = p.call("session/new", newSession, p.Timeout)
	}
	if endInput != nil && !p.ended {
		p.closed = true
		endInput()
		p.listen(p.Timeout, nil)
	}
}

// sessionParams are those of session/prompt and session/cancel. The id goes back just as the agent gave it.
type sessionParams struct {
	SessionID json.RawMessage `json:"sessionId"`
	Prompt    []textBlock     `json:"prompt,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// runPrompts lets one prompt finish, and cancels a slow one.
func (p *probe) runPrompts(sessionID json.RawMessage) {
	prompt := func(text string) json.RawMessage {
		return jsonrpc.Marshal(sessionParams{SessionID: sessionID, Prompt: []textBlock{{Type: "text", Text: text}}})
	}
	p.prompt = p.call("session/prompt", prompt(p.Prompt), p.Timeout)
	p.listen(p.Pause, nil)
	if p.prompt.Pair != nil {
		p.slow = p.call("session/prompt", prompt(p.SlowPrompt), p.Pause)
	}
	if p.slow != nil && p.slow.Pair == nil {
		p.cancel = p.send(jsonrpc.Notification("session/cancel", sessionParams{SessionID: sessionID}))
		p.listen(p.Timeout, p.slow)
		p.stopped = p.slow.Pair // A later answer does not count.
	}
	p.listen(p.Pause, nil)
}

func (p *probe) call(method string, params json.RawMessage, timeout time.Duration) *trace.Entry {
	request := p.send(jsonrpc.Request(jsonrpc.Marshal(len(p.entries)+1), method, params))
	p.listen(timeout, request)
	return request
}

func (p *probe) send(frame []byte) *trace.Entry {
	_, _ = p.agent.Write(jsonrpc.Line(frame)) // An agent that has gone gives no answer.
	return p.record(false, frame)
}

func (p *probe) record(fromAgent bool, frame []byte) *trace.Entry {
	entry := p.log.Add(trace.Record{N: len(p.entries) + 1, Time: time.Now(), From: trace.Side(fromAgent), Frame: frame})
	p.entries = append(p.entries, entry)
	return entry
}

// listen takes the agent's frames for a while, or until a request is answered.
func (p *probe) listen(timeout time.Duration, request *trace.Entry) {
	ctx, stop := context.WithTimeout(p.ctx, timeout)
	defer stop()
	for !p.ended && (request == nil || request.Pair == nil) {
		select {
		case <-ctx.Done():
			return
		case frame, open := <-p.incoming:
			p.ended = !open
			if frame != nil {
				p.record(true, frame)
				p.respond(proxy.NewMessage(true, frame))
			}
		}
	}
}

// respond answers a request for permission by the policy, or with a refusal. We offer no other method.
func (p *probe) respond(request proxy.Message) {
	for _, permit := range p.permit {
		if next, _ := permit(request); len(next) > 0 && !next[0].FromAgent {
			p.send(next[0].Frame)
			return
		}
	}
	if request.IsRequest() {
		p.send(jsonrpc.ErrorResponse(request.ID, jsonrpc.CodeNoMethod, "Method not found"))
	}
}
