package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/boundary"
)

// toolCall is all that the agent has said of an unfinished call.
type toolCall struct {
	name, kind, title string
	// input, content and locations are JSON.
	input, content, locations string
	// allowed is set once the agent has asked for it, and got a yes.
	allowed bool
	// untitled is set while its title is kept from the listener.
	untitled bool
}

// call lays an update over what is known of its call. A call that begins owes nothing to an earlier one with its id,
// and what the agent said before it is not its reply. The caller holds mu.
func (t *turn) call(fields *members, begins bool) *toolCall {
	if begins {
		t.earlier, t.text = t.lastMessage(), replyText{}
	}
	call := t.calls[fields.toolID]
	if begins || call == nil {
		call = &toolCall{allowed: call != nil && call.allowed} // Some agents ask before they announce a call.
		t.calls[fields.toolID] = call
	}
	call.name = cmp.Or(fields.meta.Get("claudeCode.toolName").Str, fields.name, call.name)
	call.kind, call.title = cmp.Or(fields.kind, call.kind), cmp.Or(fields.title, call.title)
	if fields.input.Type != gjson.Null {
		call.input = fields.input.Raw
	}
	if fields.content.IsArray() {
		call.content = fields.content.Raw
	}
	if fields.locations.IsArray() {
		call.locations = fields.locations.Raw
	}
	return call
}

func (c *toolCall) command() string {
	command := gjson.Get(c.input, "command")
	if command.IsArray() {
		return command.Raw
	}
	return cmp.Or(command.Str, gjson.Get(c.input, "cmd").Str)
}

// detail returns what the call would do: its command and its diffs, else its own description or its input.
func (c *toolCall) detail() string {
	changes, described := []string{c.command()}, []string{}
	for _, item := range gjson.Parse(c.content).Array() {
		if path := item.Get("path").Str; item.Get("type").Str == "diff" {
			unified := string(diff.Diff(path, []byte(item.Get("oldText").Str), path, []byte(item.Get("newText").Str)))
			changes = append(changes, strings.TrimPrefix(unified, fmt.Sprintf("diff %s %s\n", path, path)))
		}
		described = append(described, item.Get("content.text").Str)
	}
	if c.input != "{}" {
		described = append(described, c.input)
	}
	return cmp.Or(strings.Trim(strings.Join(changes, "\n"), "\n"), strings.TrimSpace(strings.Join(described, "\n")))
}

// objection says why a call that the policy or allowed_tools would allow needs a person all the same, or returns "".
func (t *turn) objection(call *toolCall, preapproved bool) string {
	if allow, _ := t.request.Policy.Decide(call.kind, preapproved); !allow || t.request.Policy == workflow.AllowAll {
		return ""
	}
	return boundary.Boundary{Dir: t.dir, ExtraDirs: t.extraDirs, PathRules: t.request.Paths}.
		Objection(boundary.Call{Name: call.name, Kind: call.kind, Input: call.input, Content: call.content, Locations: call.locations})
}

// permit answers a permission request with the ID of an option, or "" for none.
func (t *turn) permit(ctx context.Context, params gjson.Result) string {
	fields := params.Get("toolCall")
	t.mu.Lock()
	if t.over || t.ongoing.Err() != nil {
		t.mu.Unlock()
		return ""
	}
	tracked := t.call(new(readMembers(fields)), t.calls[fields.Get("toolCallId").Str] == nil)
	call := *tracked
	t.worked = true
	t.asking.Add(1)
	t.mu.Unlock()
	defer t.asking.Done()

	request := run.ToolRequest{
		ID: fields.Get("toolCallId").Str, Kind: call.kind, Title: cmp.Or(call.title, call.name, "a tool call"),
		Detail: call.detail(), Raw: json.RawMessage(cmp.Or(fields.Raw, "{}")),
	}
	for _, option := range params.Get("options").Array() {
		request.Options = append(request.Options, run.Option{
			ID: option.Get("optionId").Str, Label: option.Get("name").Str, Kind: run.OptionKind(option.Get("kind").Str),
		})
	}
	request.Preapproved, request.ForbiddenBy = t.limits.judge(&call)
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
		t.denied, t.earlier, t.text = request.Title, "", replyText{}
	}
	return chosen.ID
}
