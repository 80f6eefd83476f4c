package client

import (
	"cmp"
	"context"
	"encoding/json"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/boundary"
	"awf/internal/infrastructure/acp/lenient"
)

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
