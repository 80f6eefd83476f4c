package client

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
)

// replyText gathers what the agent has said since its last tool call.
type replyText struct {
	// Agents that number their messages send warnings as chunks without a number.
	numbered, unnumbered strings.Builder
	messageID            string
}

func (r *replyText) add(messageID, text string) {
	if messageID == "" {
		r.unnumbered.WriteString(text)
		return
	}
	if r.numbered.Len() > 0 && messageID != r.messageID {
		r.numbered.WriteString("\n\n")
	}
	r.messageID = messageID
	r.numbered.WriteString(text)
}

func (r *replyText) String() string { return cmp.Or(r.numbered.String(), r.unnumbered.String()) }

// update reads the few fields that awf needs, and passes the update on as it came.
func (t *turn) update(fields gjson.Result) {
	update := domain.AgentUpdate{Kind: fields.Get("sessionUpdate").Str}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over || t.fault != nil {
		return
	}
	switch update.Kind {
	case domain.MessageChunk:
		update.Text = fields.Get("content.text").Str
		if t.text.numbered.Len()+t.text.unnumbered.Len()+len(update.Text) > domain.MaxOutput {
			t.fail(domain.Errorf(domain.ExecutionFailed, "the reply of %s is past the limit of %d MiB", t.name, domain.MaxOutput>>20))
			return
		}
		t.text.add(fields.Get("messageId").Str, update.Text)
	case domain.ThoughtChunk:
		update.Text = fields.Get("content.text").Str
	case domain.ToolCall, domain.ToolCallUpdate:
		update.ToolID, update.Title, update.Status = fields.Get("toolCallId").Str, fields.Get("title").Str, fields.Get("status").Str
		update.Text = cmp.Or(fields.Get("_meta.terminal_output_delta.data").Str, fields.Get("_meta.terminal_output.data").Str)
		call := t.call(fields, update.Kind == domain.ToolCall)
		// While its input is on the way, a call has a stand-in for a title.
		if call.input == "{}" && cmp.Or(update.Status, "pending") == "pending" {
			update.Title, call.untitled = "", true
		} else if call.untitled {
			update.Title, call.untitled = call.title, false
		}
		if update.Status == "completed" || update.Status == "failed" {
			delete(t.calls, update.ToolID)
		}
	case "notice":
		t.listener.Notice(strings.TrimSuffix(fields.Get("title").Str+": "+fields.Get("description").Str, ": "))
		return
	case "session_info_update":
		t.broken = t.broken || fields.Get("_meta.codex.threadStatus.type").Str == "systemError"
		return
	case "", "user_message_chunk", "available_commands_update", "current_mode_update", "config_option_update":
		return // These are about the agent's session, which is not the user's.
	}
	update.Raw = json.RawMessage(fields.Raw)
	t.listener.Update(update)
}
