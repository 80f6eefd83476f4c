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

// members are the parts of an update, or of a request's tool call, that awf reads.
type members struct {
	update, messageID, toolID, name, kind, title, status string
	content, input, locations, meta                      gjson.Result
}

// readMembers goes over an object once, which costs a third of looking each member up.
func readMembers(object gjson.Result) (m members) {
	for key, value := range object.ForEach {
		switch key.Str {
		case "sessionUpdate":
			m.update = value.Str
		case "messageId":
			m.messageID = value.Str
		case "toolCallId":
			m.toolID = value.Str
		case "name":
			m.name = value.Str
		case "kind":
			m.kind = value.Str
		case "title":
			m.title = value.Str
		case "status":
			m.status = value.Str
		case "content":
			m.content = value
		case "rawInput":
			m.input = value
		case "locations":
			m.locations = value
		case "_meta":
			m.meta = value
		}
	}
	return m
}

// update passes an update on as it came, with the few fields that awf needs beside it.
func (t *turn) update(object gjson.Result) {
	fields := readMembers(object)
	update := domain.AgentUpdate{Kind: fields.update}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over || t.fault != nil {
		return
	}
	switch update.Kind {
	case domain.MessageChunk:
		update.Text = fields.content.Get("text").Str
		if t.takeAside(update.Text) {
			return
		}
		if t.text.numbered.Len()+t.text.unnumbered.Len()+len(update.Text) > domain.MaxOutput {
			t.fail(domain.Errorf(domain.ExecutionFailed, "the reply of %s is past the limit of %d MiB", t.name, domain.MaxOutput>>20))
			return
		}
		t.text.add(fields.messageID, update.Text)
	case domain.ThoughtChunk:
		update.Text = fields.content.Get("text").Str
	case domain.ToolCall, domain.ToolCallUpdate:
		update.ToolID, update.Title, update.Status = fields.toolID, fields.title, fields.status
		update.Text = cmp.Or(fields.meta.Get("terminal_output_delta.data").Str, fields.meta.Get("terminal_output.data").Str)
		call := t.call(&fields, update.Kind == domain.ToolCall)
		// While its input is on the way, a call has a stand-in for a title.
		if call.input == "{}" && cmp.Or(update.Status, "pending") == "pending" {
			update.Title, call.untitled = "", true
		} else if call.untitled {
			update.Title, call.untitled = call.title, false
		}
		if update.Status == "completed" {
			t.checkCompleted(call)
		}
		if update.Status == "completed" || update.Status == "failed" {
			delete(t.calls, update.ToolID)
		}
	case "notice":
		t.listener.Notice(strings.TrimSuffix(fields.title+": "+object.Get("description").Str, ": "))
		return
	case "session_info_update":
		t.broken = t.broken || fields.meta.Get("codex.threadStatus.type").Str == "systemError"
		return
	case "", "user_message_chunk", "available_commands_update", "current_mode_update", "config_option_update":
		return // These are about the agent's session, which is not the user's.
	}
	// In JSON a carriage return is only white space, but an event stream ends its line there.
	update.Raw = json.RawMessage(strings.ReplaceAll(object.Raw, "\r", " "))
	t.listener.Update(update)
}
