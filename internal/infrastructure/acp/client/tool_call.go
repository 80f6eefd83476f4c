package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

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

// edits reports whether a call changes files, by its kind or, if that says nothing, by its diff.
func (c *toolCall) edits() bool {
	if c.kind == "" || c.kind == "other" {
		return boundary.Call{Content: c.content}.HasDiff()
	}
	return slices.Contains(editKinds, c.kind)
}
