package check

import (
	"cmp"
	"fmt"
	"slices"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/schema"
	"awf/internal/infrastructure/acp/tools/trace"
	"awf/internal/text/display"
)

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
	if holds {
		finding.Status, finding.Detail = "pass", ""
		return
	}
	finding.Status, finding.Detail = "fail", display.Head(p.Secrets.Redact(breach), 500)
	for _, e := range slices.DeleteFunc(shown, func(e *trace.Entry) bool { return e == nil }) {
		frame := display.Head(p.Secrets.Redact(string(e.Frame)), 2000)
		finding.Frames = append(finding.Frames, fmt.Sprintf("#%d %s %s", e.N, e.From, frame))
	}
}

// judge returns the findings. Each starts as skipped, with the reason to show if nothing exercises it.
// future is the initialize that asked for an unknown version.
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
		{"quiet-after-turn", "editors", "skip", display.OneLine("no prompt was answered with a result. "+refusal, 300), nil},
		{"malformed-frames", "editors", "skip", "it takes an agent that is still running on standard input", nil},
		{"exit-at-eof", "editors", "skip", "it takes an agent that is still running on standard input", nil},
	}
	p.expect("version", answer(p.initialize).Get("result.protocolVersion").Raw == "1",
		"asked for version 1, the agent must answer 1", p.initialize, p.initialize.Pair)
	offered := answer(future).Get("result.protocolVersion").Int()
	p.expect("version", offered > 0 && offered < unknownVersion,
		"asked for an unknown version, the agent must answer with its latest", future, future.Pair)
	if p.unknown != nil {
		p.expect("unknown-methods", answer(p.unknown).Get("error.code").Int() == jsonrpc.CodeNoMethod,
			"an unknown request must get the error -32601", p.unknown, p.unknown.Pair)
	}
	if p.cancel != nil {
		p.expect("cancel", p.stopped != nil && p.stopped.Get("result.stopReason").Str == "cancelled",
			"a cancelled turn must end in time, with the stop reason cancelled", p.slow, p.cancel, p.stopped)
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
	message, err := jsonrpc.Parse(e.Frame)
	p.expect("clean-stdout", err == nil, fmt.Sprint(err), e)
	switch {
	case err != nil:
		return
	case message.Error != nil:
		err = schema.Error([]byte(e.Get("error").Raw))
	case e.Response:
		err = schema.Result(e.Method, message.Result)
	default:
		err = schema.Params(message.Method, message.Params)
	}
	p.expect("schema", err == nil, fmt.Sprint(err), e)
	if message.IsResponse() && e.Pair == nil && p.unknown != nil && (p.garbage == nil || e.N < p.garbage.N) {
		p.expect("unknown-methods", false, "this answers no open request; a notification must get no response", e)
	}
}

func (p *probe) judgeOrder(e *trace.Entry, announced map[string]bool) {
	kind := e.Get("params.update.sessionUpdate").Str
	if kind == "available_commands_update" && e.Get("params.sessionId").Raw == answer(p.session).Get("result.sessionId").Raw {
		p.expect("commands-after-session", e.N > answer(p.session).N,
			"editors lose commands that come before the response to session/new", e, answer(p.session))
	}
	call := e.Get("[params.update.toolCallId,params.toolCall.toolCallId].0").Str
	if kind == run.ToolCall {
		announced[call] = true
	}
	if call != "" {
		p.expect("announced-tool-calls", announced[call], "no tool_call has announced this id", e)
	}
	for _, turn := range []*trace.Entry{p.prompt, p.slow} {
		if end := answer(turn); end.Get("result").Exists() && e.N >= end.N && (turn == p.slow || p.slow == nil || e.N < p.slow.N) {
			late := call != "" || kind == run.MessageChunk || kind == run.ThoughtChunk || kind == "plan"
			p.expect("quiet-after-turn", !late, "this belongs to a turn that has ended", end, e)
		}
	}
}

// answer returns a request's response, or an empty entry.
func answer(request *trace.Entry) *trace.Entry {
	return cmp.Or(cmp.Or(request, &trace.Entry{}).Pair, &trace.Entry{})
}
