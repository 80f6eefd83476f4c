// Package check holds an agent to the contract of ACP, and to what editors need beyond it.
package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/tools/proxy"
	"awf/internal/infrastructure/acp/tools/trace"
)

// unknownVersion is a protocol version that no agent has.
const unknownVersion = 65535

// Suite says how to reach an agent, and what to ask it.
type Suite struct {
	// Open starts the agent. endInput is nil if it is no process of ours.
	Open                    func() (agent io.ReadWriteCloser, endInput func(), err error)
	Dir, Prompt, SlowPrompt string
	Policy                  workflow.Policy
	Secrets                 secret.Set
	// Timeout is how long an answer may take. Pause is how long to listen for late frames, and to wait before cancelling.
	Timeout, Pause time.Duration
}

// probe is one conversation. A request is nil if it was never sent.
type probe struct {
	Suite
	ctx      context.Context
	agent    io.Writer
	incoming chan []byte
	log      *trace.Log
	permit   []proxy.Interceptor
	entries  []*trace.Entry
	findings []Finding

	hello, session, unknown, prompt, slow, cancel, stopped, garbage, survival *trace.Entry
	ended, closed                                                             bool
}

// Run talks to the agent twice, and judges what it said.
func (s Suite) Run(ctx context.Context) ([]Finding, error) {
	p, other := &probe{Suite: s, ctx: ctx}, &probe{Suite: s, ctx: ctx}
	if err := cmp.Or(p.talk(1), other.talk(unknownVersion)); err != nil {
		return nil, err
	}
	return p.judge(other.hello), nil
}

func (p *probe) talk(version int) error {
	agent, endInput, err := p.Open()
	if err != nil {
		return err
	}
	defer agent.Close()
	p.agent, p.incoming, p.log = agent, make(chan []byte), trace.NewLog("", nil)
	p.permit = []proxy.Interceptor{proxy.PermissionsIn(p.Policy, p.Dir), proxy.Permissions(workflow.DenyAll)}
	ctx, end := context.WithCancelCause(p.ctx)
	defer end(nil)
	go func() {
		defer close(p.incoming)
		frames := gate.NewReader(agent)
		frame, err := frames.Next()
		for ; err == nil && ctx.Err() == nil; frame, err = frames.Next() {
			select {
			case p.incoming <- bytes.Clone(frame):
			case <-ctx.Done():
			}
		}
		end(err)
	}()
	p.hello = p.call("initialize", fmt.Sprintf(`{"protocolVersion":%d,"clientCapabilities":{}}`, version), p.Timeout)
	if p.hello.Pair != nil && version != unknownVersion {
		p.converse(endInput)
	}
	if err := context.Cause(ctx); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("the conversation broke off: %w", err)
	}
	return nil
}

func (p *probe) converse(endInput func()) {
	place := `{"cwd":` + quote(p.Dir) + `,"mcpServers":[]}`
	p.session = p.call("session/new", place, p.Timeout)
	p.send(`{"jsonrpc":"2.0","method":"_awf.check/notice","params":{}}`)
	p.unknown = p.call("_awf.check/unknown", "{}", p.Timeout)
	if id := answer(p.session).Get("result.sessionId"); id.Exists() {
		session := `{"sessionId":` + id.Raw
		prompt := func(text string) string { return session + `,"prompt":[{"type":"text","text":` + quote(text) + `}]}` }
		p.prompt = p.call("session/prompt", prompt(p.Prompt), p.Timeout)
		if p.listen(p.Pause, nil); p.prompt.Pair != nil {
			p.slow = p.call("session/prompt", prompt(p.SlowPrompt), p.Pause)
		}
		if p.slow != nil && p.slow.Pair == nil {
			p.cancel = p.send(`{"jsonrpc":"2.0","method":"session/cancel","params":` + session + `}}`)
			p.listen(p.Timeout, p.slow)
			p.stopped = p.slow.Pair // A later answer does not count.
		}
		p.listen(p.Pause, nil)
	}
	if endInput != nil && !p.ended {
		p.garbage = p.send(`{"jsonrpc":"2.0","id":`)
		p.survival = p.call("session/new", place, p.Timeout)
	}
	if p.closed = endInput != nil && !p.ended; p.closed {
		endInput()
		p.listen(p.Timeout, nil)
	}
}

func (p *probe) call(method, params string, patience time.Duration) *trace.Entry {
	request := p.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, len(p.entries)+1, method, params))
	p.listen(patience, request)
	return request
}

func (p *probe) send(frame string) *trace.Entry {
	_, _ = io.WriteString(p.agent, frame+"\n") // An agent that has gone gives no answer.
	return p.record(false, []byte(frame))
}

func (p *probe) record(fromAgent bool, frame []byte) *trace.Entry {
	p.entries = append(p.entries, p.log.Add(trace.Record{N: len(p.entries) + 1, Time: time.Now(), From: trace.Side(fromAgent), Frame: frame}))
	return p.entries[len(p.entries)-1]
}

// listen takes the agent's frames for a while, or until a request is answered.
func (p *probe) listen(patience time.Duration, request *trace.Entry) {
	ctx, stop := context.WithTimeout(p.ctx, patience)
	defer stop()
	for !p.ended && (request == nil || request.Pair == nil) {
		select {
		case <-ctx.Done():
			return
		case frame, open := <-p.incoming:
			if p.ended = !open; frame != nil {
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
			p.send(string(next[0].Frame))
			return
		}
	}
	if request.IsRequest() {
		p.send(string(bytes.TrimSpace(gate.ErrorFrame(request.ID, gate.CodeNoMethod, "Method not found"))))
	}
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }
