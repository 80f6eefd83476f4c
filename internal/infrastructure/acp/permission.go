package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
	"awf/internal/ports"
)

// withdrawalDelay bounds the wait for the SDK to withdraw a request, which it does in the background.
const withdrawalDelay = 200 * time.Millisecond

// subject is the tool call that a question is about, as its request repeats it.
type subject struct {
	id, title, kind string
	// text is the content, in Markdown, unless the agent has given its own in raw.
	text string
	// raw is an agent's toolCall object. For a question of awf's own, it has only rawInput.
	raw json.RawMessage
	// diffs follow the text.
	diffs []sdk.ToolCallContent
}

// RequestPermission implements ports.ACPClient.
func (a *Agent) RequestPermission(ctx context.Context, sessionID string, question *run.Question) (string, error) {
	client := a.profile.Load()
	if !client.hasButtons(question) {
		return "", ports.ErrNoAnswer
	}
	request := sdk.RequestPermissionRequest{SessionId: sdk.SessionId(sessionID), Options: []sdk.PermissionOption{}}
	a.within(sessionID, func(p *projection) { request.ToolCall = p.subjectOf(question).toSDK() })
	for _, option := range client.offered(question.Options) {
		request.Options = append(request.Options, sdk.PermissionOption{
			OptionId: sdk.PermissionOptionId(option.ID), Name: option.Label, Kind: sdk.PermissionOptionKind(option.Kind),
		})
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	response, err := a.conn.RequestPermission(ctx, request)
	if err != nil {
		return "", a.unanswered(ctx, err)
	}
	switch outcome := response.Outcome; {
	case outcome.Selected != nil && outcome.Selected.Outcome == "selected":
		return question.Option(string(outcome.Selected.OptionId)).ID, nil
	case outcome.Cancelled != nil && outcome.Cancelled.Outcome == "cancelled": // The SDK puts unknown outcomes here too.
		return "", context.Canceled
	}
	return "", nil
}

// unanswered turns the error of a request to the editor into one that ports.ACPClient names.
func (a *Agent) unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		// The withdrawal belongs to the turn, and must not follow its response.
		select {
		case <-a.withdrawn:
		case <-time.After(withdrawalDelay):
		}
	}
	refusal, isRefusal := errors.AsType[*sdk.RequestError](err)
	switch {
	case a.gate.Err() != nil:
		return ports.ErrEditorGone
	case ctx.Err() != nil:
		return ctx.Err()
	case isRefusal && refusal.Code == jsonrpc.CodeCancelled:
		return context.Canceled
	}
	return ports.ErrNoAnswer
}

func (s subject) toSDK() sdk.ToolCallUpdate {
	// Without a kind, a client may guess one from the title, and allow "Find and delete backups?" as a search.
	kind := cmp.Or(sdk.ToolKind(s.kind), sdk.ToolKindOther)
	call := sdk.ToolCallUpdate{ToolCallId: sdk.ToolCallId(s.id), Title: &s.title, Kind: &kind}
	if s.text != "" {
		call.Content = append(call.Content, sdk.ToolContent(sdk.TextBlock(s.text)))
	}
	call.Content = append(call.Content, s.diffs...)
	sent := lenient.Decode[struct {
		RawInput, Locations json.RawMessage
		Content             lenient.List[json.RawMessage]
	}](s.raw)
	if sent.RawInput != nil {
		call.RawInput = sent.RawInput
	}
	if json.Unmarshal(sent.Locations, &call.Locations) != nil {
		call.Locations = nil
	}
	for _, item := range sent.Content {
		var content sdk.ToolCallContent
		if !isDiffOrText(item) || json.Unmarshal(item, &content) != nil {
			// The SDK would garble it. Without content, the request leaves that of the announced call in place.
			call.Content = nil
			break
		}
		call.Content = append(call.Content, content)
	}
	return call
}

// isDiffOrText reports whether an item of a tool call's content is of a type that the SDK encodes without loss.
func isDiffOrText(raw json.RawMessage) bool {
	item := lenient.Decode[struct {
		Type    string
		Content struct{ Type string }
	}](raw)
	return item.Type == "diff" || item.Type == "content" && item.Content.Type == "text"
}
