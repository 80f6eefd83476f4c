package mock

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
)

// turn plays the answer to one prompt.
type turn struct {
	*Agent
	// session is a copy, as it stood when the turn began.
	session session
	params  gjson.Result
	said    strings.Builder
	// result is the response. The turn is over once it has a stopReason.
	result object
}

func (a *Agent) prompt(ctx context.Context, call *gate.Call) (object, *acp.RequestError) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &turn{Agent: a, params: gjson.ParseBytes(call.Params), result: object{}}
	s, refusal := t.begin(cancel)
	if call.Release(); refusal != nil {
		return nil, refusal
	}
	var texts []string
	for _, text := range t.params.Get(`prompt.#(type=="text")#.text`).Array() {
		texts = append(texts, text.Str)
	}
	prompt := strings.Join(texts, "\n")
	script, err := a.Script.answer(prompt)
	for i := 0; err == nil && i < len(script) && ctx.Err() == nil && t.result["stopReason"] == nil; i++ {
		err = t.play(ctx, script[i])
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	s.cancel, s.history = nil, append(s.history, domain.Exchange{Prompt: prompt, Reply: t.said.String()})
	if err := a.remember(s); err != nil {
		fmt.Fprintln(os.Stderr, "the session will not outlive this process:", err)
	}
	switch answer, isAnswer := errors.AsType[*acp.RequestError](err); {
	case ctx.Err() != nil:
		t.result["stopReason"] = "cancelled"
	case isAnswer:
		return nil, answer
	case err != nil:
		return nil, &acp.RequestError{Code: gate.CodeInternal, Message: err.Error()}
	case t.result["stopReason"] == nil:
		t.result["stopReason"] = "end_turn"
	}
	return t.result, nil
}

func (t *turn) begin(cancel context.CancelFunc) (*session, *acp.RequestError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[t.params.Get("sessionId").Str]
	switch {
	case !t.params.Get("prompt").IsArray():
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
		t.send(&t.session, chunk(domain.ThoughtChunk, first))
	case "update":
		t.send(&t.session, json.RawMessage(first))
	case "burst":
		frame := notification(&t.session, chunk(domain.MessageChunk, second))
		for number > 0 && ctx.Err() == nil && t.gate.Send(frame) == nil {
			number--
		}
	case "history":
		prompts := []string{}
		for _, exchange := range t.session.history {
			prompts = append(prompts, exchange.Prompt)
		}
		t.say(domain.Format(prompts))
	case "settings":
		t.say(domain.Format(t.settings()))
	case "sleep":
		delay, _ := time.ParseDuration(first)
		t.wait(ctx.Done(), time.After(delay))
	case "hang":
		t.wait(nil, nil)
	case "tokens":
		output, _ := strconv.Atoi(second)
		t.result["usage"] = object{"inputTokens": number, "outputTokens": output, "totalTokens": number + output}
	case "stop":
		t.result["stopReason"] = first
	case "fail":
		return errors.New(first)
	case "signed-out":
		return acp.NewAuthRequired(nil)
	case "exit":
		fmt.Fprintln(os.Stderr, "the script says to exit")
		os.Exit(number)
	case "tool", "ask", "bash", "write", "edit":
		return t.useTool(ctx, d)
	}
	return nil
}

func (t *turn) say(text string) {
	t.said.WriteString(text)
	t.send(&t.session, chunk(domain.MessageChunk, text))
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
		"pid": os.Getpid(), "session": s.id, "mode": s.mode, "model": s.model, "cwd": s.opened.Get("cwd").Str,
		"mcpServers": s.opened.Get("mcpServers.#.name").Value(), "tools": s.opened.Get("_meta.claudeCode.options.tools").Value(),
		"blocks": t.params.Get("prompt.#.type").Value(),
	}
}

// useTool announces a call, asks for it unless it is a plain @tool, and finishes it. A denial ends the turn.
func (t *turn) useTool(ctx context.Context, d directive) (err error) {
	id, first := rand.Text()[:12], d.arguments[0]
	call := object{"sessionUpdate": domain.ToolCall, "toolCallId": id, "status": "pending"}
	perform := func() error { return nil }
	switch d.verb {
	case "tool", "ask":
		call["kind"], call["title"] = first, d.arguments[1]
	case "bash":
		call["kind"], call["title"], call["name"], call["rawInput"] = "execute", first, "Bash", object{"command": first}
	default:
		if perform, err = t.change(d, call); err != nil {
			return err
		}
	}
	t.send(&t.session, call)
	status := "failed"
	if d.verb != "tool" && !t.allowed(ctx, id) {
		t.result["stopReason"] = "end_turn"
	} else if err = perform(); err == nil {
		status = "completed"
	}
	t.send(&t.session, object{"sessionUpdate": domain.ToolCallUpdate, "toolCallId": id, "status": status})
	return err
}

// change describes a @write or an @edit in call, and returns what carries it out.
func (t *turn) change(d directive, call object) (func() error, error) {
	name, text := d.arguments[0], d.arguments[1]
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s is outside the session's directory", name)
	}
	path := filepath.Join(t.session.opened.Get("cwd").Str, name)
	old, err := os.ReadFile(path)
	if err != nil && (d.verb == "edit" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	tool := "Write"
	if d.verb == "edit" {
		if !strings.Contains(string(old), text) {
			return nil, fmt.Errorf("%s does not hold %q", name, text)
		}
		tool, text = "Edit", strings.Replace(string(old), text, d.arguments[2], 1)
	}
	diff := object{"type": "diff", "path": path, "newText": text}
	if err == nil {
		diff["oldText"] = string(old)
	}
	call["kind"], call["name"], call["title"], call["content"], call["locations"] = "edit", tool, tool+" "+name, []object{diff}, []object{{"path": path}}
	return func() error {
		return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
	}, nil
}

func (t *turn) allowed(ctx context.Context, id string) bool {
	answer, err := acp.SendRequest[json.RawMessage](t.rpc, ctx, "session/request_permission", object{
		"sessionId": t.session.id, "toolCall": object{"toolCallId": id},
		"options": []object{{"optionId": "allow", "name": "Allow", "kind": domain.AllowOnce}, {"optionId": "reject", "name": "Reject", "kind": domain.RejectOnce}},
	})
	outcome := gjson.GetBytes(answer, "outcome")
	return err == nil && ctx.Err() == nil && outcome.Get("outcome").Str == "selected" && outcome.Get("optionId").Str == "allow"
}
