package mock

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

// useTool announces a call, asks for it unless it is a plain @tool or follows @unasked, and finishes it. A denial ends the turn.
func (t *turn) useTool(ctx context.Context, d directive) error {
	call := object{"sessionUpdate": run.ToolCall, "toolCallId": rand.Text()[:12], "status": "pending"}
	perform, err := t.describe(ctx, d, call)
	if err != nil {
		return err
	}
	caller := &t.session
	if t.quirks.child {
		caller = &session{id: "child-of-" + t.session.id}
	}
	t.send(caller, call)
	status := "failed"
	if d.verb != "tool" && !t.quirks.unasked && !t.allowed(ctx, caller, call["toolCallId"]) {
		t.result["stopReason"] = "end_turn"
	} else if err = perform(); err == nil {
		status = "completed"
	}
	t.send(caller, object{"sessionUpdate": run.ToolCallUpdate, "toolCallId": call["toolCallId"], "status": status})
	return err
}

// describe fills in the call that a directive stands for, and returns what carries it out.
func (t *turn) describe(ctx context.Context, d directive, call object) (perform func() error, err error) {
	first, nothing := d.arguments[0], func() error { return nil }
	switch d.verb {
	case "tool", "ask":
		call["kind"], call["title"] = first, d.arguments[1]
		return nothing, nil
	case "request":
		return nothing, json.Unmarshal([]byte(first), &call)
	case "read":
		path := t.resolve(first)
		maps.Copy(call, object{"kind": "read", "name": "Read", "title": "Read " + first, "locations": []object{{"path": path}}})
		return func() error {
			text, err := os.ReadFile(path)
			t.say(string(text))
			return err
		}, nil
	case "bash", "run":
		maps.Copy(call, object{"kind": "execute", "name": "Bash", "title": first, "rawInput": object{"command": first}})
		if d.verb == "bash" {
			return nothing, nil
		}
		command := exec.CommandContext(ctx, "/bin/sh", "-c", first)
		command.Dir = t.resolve(".")
		return command.Run, nil
	}
	return t.change(d, call)
}

// resolve returns the path that a directive names, which may lie anywhere. It is left uncleaned, like a path from a real model.
func (t *turn) resolve(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return os.Getenv("HOME") + "/" + rest
	}
	if filepath.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(t.session.opened.Cwd, "/") + "/" + name
}

// change describes a @write or an @edit in call, and returns what carries it out.
func (t *turn) change(d directive, call object) (func() error, error) {
	name, text := d.arguments[0], d.arguments[1]
	path := t.resolve(name)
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
	maps.Copy(call, object{"kind": "edit", "name": tool, "title": tool})
	if !t.quirks.noPath {
		maps.Copy(call, object{"title": tool + " " + name, "content": []object{diff}, "locations": []object{{"path": path}}})
	}
	return func() error {
		return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
	}, nil
}

// permissionAnswer is a client's answer to session/request_permission.
type permissionAnswer struct {
	Outcome struct{ Outcome, OptionID string }
}

func (t *turn) allowed(ctx context.Context, caller *session, callID domain.Value) bool {
	answer, err := acp.SendRequest[json.RawMessage](t.rpc, ctx, "session/request_permission", object{
		"sessionId": caller.id, "toolCall": object{"toolCallId": callID},
		"options": []object{
			{"optionId": "allow", "name": "Allow", "kind": run.AllowOnce},
			{"optionId": "reject", "name": "Reject", "kind": run.RejectOnce},
		},
	})
	outcome := lenient.Decode[permissionAnswer](answer).Outcome
	return err == nil && ctx.Err() == nil && outcome.Outcome == "selected" && outcome.OptionID == "allow"
}
