package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/boundary"
	"awf/internal/infrastructure/acp/lenient"
)

// toolCall is all that the agent has said of an unfinished call.
type toolCall struct {
	name, kind, title string
	// input, content and locations are JSON.
	input, content, locations string
	// allowed is set once the agent has asked for permission and got it.
	allowed bool
	// untitled is set while its title is kept from the listener.
	untitled bool
}

// trackCall merges an update into what is known of its tool call, and returns the call. A call that begins takes nothing
// from an earlier one with its id, and what the agent said before it is not the reply. The caller holds mu.
func (t *promptTurn) trackCall(update *sessionUpdate, begins bool) *toolCall {
	if begins {
		t.earlier = t.lastMessage()
		t.text = replyText{}
	}
	call := t.calls[update.ToolCallID]
	if begins || call == nil {
		call = &toolCall{allowed: call != nil && call.allowed} // Some agents ask before they announce a call.
		t.calls[update.ToolCallID] = call
	}
	call.name = cmp.Or(update.Meta.ClaudeCode.ToolName, update.Name, call.name)
	call.kind = cmp.Or(update.ToolKind, call.kind)
	call.title = cmp.Or(update.Title, call.title)
	if !lenient.IsNull(update.RawInput) {
		call.input = string(update.RawInput)
	}
	if lenient.IsArray(update.Content) {
		call.content = string(update.Content)
	}
	if lenient.IsArray(update.Locations) {
		call.locations = string(update.Locations)
	}
	return call
}

// command returns the shell command in the call's input, or "".
func (c *toolCall) command() string {
	// The model writes the input. A struct would also take "Command", with which the model could hide the command that runs.
	input := lenient.Decode[map[string]json.RawMessage]([]byte(c.input))
	if lenient.IsArray(input["command"]) {
		return string(input["command"])
	}
	return cmp.Or(lenient.Decode[string](input["command"]), lenient.Decode[string](input["cmd"]))
}

// detail returns what the call would do: its command and its diffs, else its own description or its input.
func (c *toolCall) detail() string {
	changes, described := []string{c.command()}, []string{}
	for _, item := range lenient.Decode[[]toolContent]([]byte(c.content)) {
		if item.Type == "diff" {
			path := item.Path
			unified := string(diff.Diff(path, []byte(item.OldText), path, []byte(item.NewText)))
			changes = append(changes, strings.TrimPrefix(unified, fmt.Sprintf("diff %s %s\n", path, path)))
		}
		described = append(described, item.Content.Text)
	}
	if c.input != "{}" {
		described = append(described, c.input)
	}
	return cmp.Or(strings.Trim(strings.Join(changes, "\n"), "\n"), strings.TrimSpace(strings.Join(described, "\n")))
}

// objection says why a call that the policy or allowed_tools would allow needs a person all the same, or returns "".
func (t *promptTurn) objection(call *toolCall, preapproved bool) string {
	if allow, _ := t.request.Policy.Decide(call.kind, preapproved); !allow || t.request.Policy == workflow.AllowAll {
		return ""
	}
	return boundary.Boundary{Dir: t.dir, ExtraDirs: t.extraDirs, PathRules: t.request.Paths}.
		Objection(boundary.Call{Name: call.name, Kind: call.kind, Input: call.input, Content: call.content, Locations: call.locations})
}

// answerPermission answers a permission request with the ID of an option, or "" for none.
func (t *promptTurn) answerPermission(ctx context.Context, params permissionParams) string {
	update := lenient.Decode[sessionUpdate](params.ToolCall)
	t.mu.Lock()
	if t.over || t.ongoing.Err() != nil {
		t.mu.Unlock()
		return ""
	}
	tracked := t.trackCall(&update, t.calls[update.ToolCallID] == nil)
	call := *tracked
	t.worked = true
	t.asking.Add(1)
	t.mu.Unlock()
	defer t.asking.Done()

	request := run.ToolRequest{
		ID: update.ToolCallID, Kind: call.kind, Title: cmp.Or(call.title, call.name, "a tool call"),
		Detail: call.detail(), Raw: json.RawMessage(cmp.Or(string(params.ToolCall), "{}")),
	}
	for _, option := range params.Options {
		request.Options = append(request.Options, run.Option{ID: option.OptionID, Label: option.Name, Kind: option.Kind})
	}
	request.Preapproved, request.ForbiddenBy = t.limits.check(&call)
	request.Objection = t.objection(&call, request.Preapproved)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ongoing, cancel)()
	offer := run.Question{Options: request.Options}
	chosen := offer.Option(t.listener.Permission(ctx, request))
	if t.ongoing.Err() != nil {
		return ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	tracked.allowed = chosen.Allows()
	if !tracked.allowed {
		t.denied = request.Title
		t.forgetText()
	}
	return chosen.ID
}
