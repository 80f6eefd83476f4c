// Package check holds an agent to the contract of ACP, and to what editors need beyond it.
package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/proxy"
	"awf/internal/infrastructure/acp/schema"
	"awf/internal/infrastructure/acp/trace"
)

// unknownVersion is a protocol version that no agent has.
const unknownVersion = 65535

// Suite says how to reach an agent, and what to ask it.
type Suite struct {
	// Open starts the agent. endInput is nil if it is no process of ours.
	Open                    func() (agent io.ReadWriteCloser, endInput func(), err error)
	Dir, Prompt, SlowPrompt string
	Policy                  domain.Policy
	Secrets                 domain.Secrets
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
	p.permit = []proxy.Interceptor{proxy.Permissions(p.Policy), proxy.Permissions(domain.DenyAll)}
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
		p.send(string(bytes.TrimSpace(gate.ErrorFrame(request.ID, -32601, "Method not found"))))
	}
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// Finding is the result of one check.
type Finding struct {
	Check string `json:"check"`
	// NeededBy is "protocol" or "editors".
	NeededBy string `json:"neededBy"`
	// Status is "pass", "fail", or "skip" if the conversation did not exercise the rule.
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
	// Frames show the first breach, each after its number and sender.
	Frames []string `json:"frames,omitempty"`
}

// expect notes that a check was exercised, and keeps its first breach.
func (p *probe) expect(check string, holds bool, breach string, shown ...*trace.Entry) {
	finding := &p.findings[slices.IndexFunc(p.findings, func(f Finding) bool { return f.Check == check })]
	if finding.Status == "fail" {
		return
	}
	if finding.Status, finding.Detail = "pass", ""; holds {
		return
	}
	finding.Status, finding.Detail = "fail", domain.Head(p.Secrets.Redact(breach), 500)
	for _, e := range slices.DeleteFunc(shown, func(e *trace.Entry) bool { return e == nil }) {
		finding.Frames = append(finding.Frames, fmt.Sprintf("#%d %s %s", e.N, e.From, domain.Head(p.Secrets.Redact(string(e.Frame)), 2000)))
	}
}

// judge starts with each check skipped, and the reason for which it would stay so.
func (p *probe) judge(future *trace.Entry) []Finding {
	refusal := p.Secrets.Redact(answer(cmp.Or(p.prompt, p.session)).Get("error.message").Str)
	p.findings = []Finding{
		{"version", "protocol", "skip", "", nil},
		{"schema", "protocol", "skip", "the agent sent no frame", nil},
		{"clean-stdout", "protocol", "skip", "the agent wrote nothing", nil},
		{"unknown-methods", "protocol", "skip", "initialize was not answered", nil},
		{"cancel", "protocol", "skip", "no turn lasted long enough to be cancelled; give a --slow-prompt", nil},
		{"commands-after-session", "editors", "skip", "the agent sent no commands", nil},
		{"announced-tool-calls", "editors", "skip", "the agent called no tool; give a --prompt that makes it", nil},
		{"quiet-after-turn", "editors", "skip", domain.OneLine("no prompt was answered with a result. "+refusal, 300), nil},
		{"malformed-frames", "editors", "skip", "it takes an agent that is still running on standard input", nil},
		{"exit-at-eof", "editors", "skip", "it takes an agent that is still running on standard input", nil},
	}
	p.expect("version", answer(p.hello).Get("result.protocolVersion").Raw == "1", "asked for version 1, the agent must answer 1", p.hello, p.hello.Pair)
	offered := answer(future).Get("result.protocolVersion").Int()
	p.expect("version", offered > 0 && offered < unknownVersion, "asked for an unknown version, the agent must answer with its latest", future, future.Pair)
	if p.unknown != nil {
		p.expect("unknown-methods", answer(p.unknown).Get("error.code").Int() == -32601, "an unknown request must get the error -32601", p.unknown, p.unknown.Pair)
	}
	if p.cancel != nil {
		p.expect("cancel", p.stopped != nil && p.stopped.Get("result.stopReason").Str == "cancelled", "a cancelled turn must end in time, with the stop reason cancelled", p.slow, p.cancel, p.stopped)
	}
	if p.garbage != nil {
		p.expect("malformed-frames", p.survival.Pair != nil, "after a line that is no JSON, the agent answers no more", p.garbage, p.survival)
	}
	if p.closed {
		p.expect("exit-at-eof", p.ended, fmt.Sprintf("the agent was still running %v after its input had ended", p.Timeout))
	}
	announced := map[string]bool{}
	for _, e := range p.entries {
		if e.From == trace.Side(true) {
			p.judgeForm(e)
			p.judgeOrder(e, announced)
		}
	}
	return p.findings
}

func (p *probe) judgeForm(e *trace.Entry) {
	header, err := gate.ParseHeader(e.Frame)
	p.expect("clean-stdout", err == nil, fmt.Sprint(err), e)
	switch {
	case err != nil:
		return
	case header.Error != nil:
		err = schema.Error([]byte(e.Get("error").Raw))
	case e.Response:
		err = schema.Result(e.Method, header.Result)
	default:
		err = schema.Params(header.Method, header.Params)
	}
	p.expect("schema", err == nil, fmt.Sprint(err), e)
	if header.IsResponse() && e.Pair == nil && p.unknown != nil && (p.garbage == nil || e.N < p.garbage.N) {
		p.expect("unknown-methods", false, "this answers no open request; a notification must get no response", e)
	}
}

func (p *probe) judgeOrder(e *trace.Entry, announced map[string]bool) {
	kind := e.Get("params.update.sessionUpdate").Str
	if kind == "available_commands_update" && e.Get("params.sessionId").Raw == answer(p.session).Get("result.sessionId").Raw {
		p.expect("commands-after-session", e.N > answer(p.session).N, "editors lose commands that come before the response to session/new", e, answer(p.session))
	}
	call := e.Get("[params.update.toolCallId,params.toolCall.toolCallId].0").Str
	if announced[call] = announced[call] || kind == domain.ToolCall; call != "" {
		p.expect("announced-tool-calls", announced[call], "no tool_call has announced this id", e)
	}
	for _, turn := range []*trace.Entry{p.prompt, p.slow} {
		if end := answer(turn); end.Get("result").Exists() && e.N >= end.N && (turn == p.slow || p.slow == nil || e.N < p.slow.N) {
			late := call != "" || kind == domain.MessageChunk || kind == domain.ThoughtChunk || kind == "plan"
			p.expect("quiet-after-turn", !late, "this belongs to a turn that has ended", end, e)
		}
	}
}

// answer returns a request's response, or an empty entry.
func answer(request *trace.Entry) *trace.Entry {
	return cmp.Or(cmp.Or(request, &trace.Entry{}).Pair, &trace.Entry{})
}
