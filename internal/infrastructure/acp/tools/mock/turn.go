package mock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
)

// turn plays the answer to one prompt.
type turn struct {
	*Agent
	// session is a copy, as it stood when the turn began.
	session session
	params  params
	said    strings.Builder
	// result is the response. The turn is over once it has a stopReason.
	result object
	quirks quirks
	// skipsNext is set by an @once that has been met before.
	skipsNext bool
	// late holds what is sent after the response.
	late []lateUpdate
}

func (a *Agent) prompt(ctx context.Context, call request) (object, *acp.RequestError) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &turn{Agent: a, params: lenient.Decode[params](call.Params), result: object{}}
	s, refusal := t.begin(cancel)
	call.Release()
	if refusal != nil {
		return nil, refusal
	}
	prompt := t.params.promptText()
	s.backlog.Wait()
	script, err := a.Script.answer(prompt)
	for i := 0; err == nil && i < len(script) && ctx.Err() == nil && t.result["stopReason"] == nil; i++ {
		if t.skipsNext {
			t.skipsNext = false
			continue
		}
		err = t.play(ctx, script[i])
		if t.quirks.ignoresCancel {
			ctx = context.WithoutCancel(ctx)
		}
	}

	if err == nil && ctx.Err() == nil && script.onlyWaits() {
		t.say("Done.")
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	s.cancel = nil
	s.cost = t.session.cost
	s.history = append(s.history, run.Exchange{Prompt: prompt, Reply: t.said.String()})
	a.sendLate(s, t.late, call.answered)
	if err := a.saveHistory(s); err != nil {
		fmt.Fprintln(os.Stderr, "the session will not outlive this process:", err)
	}
	switch answer, isAnswer := errors.AsType[*acp.RequestError](err); {
	case ctx.Err() != nil:
		t.result["stopReason"] = "cancelled"
	case isAnswer:
		return nil, answer
	case err != nil:
		return nil, &acp.RequestError{Code: jsonrpc.CodeInternal, Message: err.Error()}
	case t.result["stopReason"] == nil:
		t.result["stopReason"] = "end_turn"
	}
	return t.result, nil
}

func (t *turn) begin(cancel context.CancelFunc) (*session, *acp.RequestError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[t.params.SessionID]
	switch {
	case t.params.Prompt == nil:
		return nil, acp.NewInvalidParams("prompt must be a list of content blocks")
	case s == nil:
		return nil, unknownSession()
	case s.cancel != nil:
		return nil, acp.NewInvalidRequest("the session is in a turn")
	}
	s.cancel, t.session = cancel, *s
	return s, nil
}

func (t *turn) play(ctx context.Context, d directive) error {
	arguments := slices.Concat(d.arguments, []string{"", ""})
	first, second := arguments[0], arguments[1]
	number, _ := strconv.Atoi(first) // Arguments were checked when they were read.
	switch d.verb {
	case "say":
		t.say(first)
	case "think":
		t.send(&t.session, chunk(run.ThoughtChunk, first))
	case "update":
		t.send(&t.session, json.RawMessage(first))
	case "burst":
		t.burst(ctx, number, second)
	case "history":
		prompts := []string{}
		for _, exchange := range t.session.history {
			prompts = append(prompts, exchange.Prompt)
		}
		t.say(domain.Format(prompts))
	case "settings":
		t.say(domain.Format(t.settings()))
	case "capabilities":
		t.say(t.clientCapabilities)
	case "form":
		return t.askForm(ctx, first, second)
	case "sleep":
		delay, _ := time.ParseDuration(first)
		t.wait(ctx.Done(), time.After(delay))
	case "hang":
		t.wait(nil, nil)
	case "tokens":
		output, _ := strconv.Atoi(second)
		t.result["usage"] = object{"inputTokens": number, "outputTokens": output, "totalTokens": number + output}
	case "cost":
		t.spend(first)
	case "stop":
		t.result["stopReason"] = first
	case "fail":
		return errors.New(first)
	case "signed-out":
		return acp.NewAuthRequired(nil)
	case "limit", "overloaded", "no-credit", "error", "notify", "once":
		return t.playLimit(d.verb, first, second)
	case "exit":
		fmt.Fprintln(os.Stderr, "the script says to exit")
		os.Exit(number)
	case "tool", "ask", "request", "bash", "run", "read", "write", "edit":
		return t.useTool(ctx, d)
	default:
		t.misbehave(d.verb, first, second)
	}
	return nil
}

// burst sends the same chunk many times, as fast as the client reads.
func (t *turn) burst(ctx context.Context, count int, text string) {
	line := updateLine(&t.session, chunk(run.MessageChunk, text))
	for count > 0 && ctx.Err() == nil && t.gate.Send(line) == nil {
		count--
	}
}

func (t *turn) say(text string) { t.send(&t.session, t.replyChunk(text)) }

// replyChunk notes a piece of the reply for the session's history, and returns its update.
func (t *turn) replyChunk(text string) object {
	t.said.WriteString(text)
	update := chunk(run.MessageChunk, text)
	if t.quirks.messageID != "" {
		update["messageId"] = t.quirks.messageID
	}
	return update
}

func (t *turn) wait(cancelled <-chan struct{}, over <-chan time.Time) {
	select {
	case <-cancelled:
	case <-over:
	case <-t.gate.Ended():
		t.result["stopReason"] = "cancelled"
	}
}

func (t *turn) settings() object {
	s := t.session
	return object{
		"pid": os.Getpid(), "session": s.id, "mode": s.mode, "model": s.model, "cwd": s.opened.Cwd,
		"mcpServers": s.opened.serverNames(), "tools": s.opened.Meta.ClaudeCode.Options.Tools, "blocks": t.params.blockTypes(),
	}
}
