package client

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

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

// update passes an update on as it came, with the few fields that awf needs beside it. It reports false if it is not the turn's.
func (t *turn) update(object gjson.Result) bool {
	fields := readMembers(object)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over || fields.update == "available_commands_update" {
		return false
	}
	if t.fault == nil {
		t.pass(object, &fields)
	}
	return true
}

// pass reads an update for the reply, and gives it to the listener. The caller holds mu.
func (t *turn) pass(object gjson.Result, fields *members) {
	update, signs := run.AgentUpdate{Kind: fields.update}, readSigns(fields.meta)
	t.heed(update.Kind, signs)
	switch update.Kind {
	case run.MessageChunk, run.ThoughtChunk:
		update.Text = textsOf(fields.content)
		if update.Text == "" && update.Kind == run.MessageChunk && cmp.Or(fields.content.Get("type").Str, "text") != "text" {
			t.worked = true
		}
		if !fields.content.IsObject() {
			object = withTextBlock(object, fields.content, update.Text)
		}
		if !t.readChunk(&update, fields.messageID, signs) {
			return
		}
	case run.ToolCall, run.ToolCallUpdate:
		t.readToolUpdate(&update, fields)
	case "notice":
		t.listener.Notice(strings.TrimSuffix(fields.title+": "+object.Get("description").Str, ": "))
		return
	case "user_message_chunk":
		t.refuseLateReplay(textsOf(fields.content))
		return
	case "", "session_info_update", "current_mode_update", "config_option_update":
		return // These are about the agent's session, which is not the user's.
	}
	// In JSON a carriage return is only white space, but an event stream ends its line there.
	update.Raw = json.RawMessage(strings.ReplaceAll(object.Raw, "\r", " "))
	t.listener.Update(update)
}

// readChunk reads a piece of a message or a thought, and reports whether the listener is to get it.
func (t *turn) readChunk(update *run.AgentUpdate, messageID string, signs signs) bool {
	switch chatter := t.dialect.chatter; {
	case update.Kind == run.ThoughtChunk:
		if strings.HasPrefix(update.Text, retryThought) {
			t.retryReason = update.Text
		}
	case chatter != "" && strings.HasPrefix(update.Text, chatter), t.takeAside(update.Text):
		return false
	case !signs.subagent:
		t.addText(messageID, update)
	}
	return t.fault == nil
}

func (t *turn) readToolUpdate(update *run.AgentUpdate, fields *members) {
	t.worked = true
	update.ToolID, update.Title, update.Status = fields.toolID, fields.title, fields.status
	update.Text = cmp.Or(fields.meta.Get("terminal_output_delta.data").Str, fields.meta.Get("terminal_output.data").Str)
	call := t.call(fields, update.Kind == run.ToolCall)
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
}

// refuseLateReplay fails the first turn after a load if an earlier prompt shows that the history is still being replayed.
func (t *turn) refuseLateReplay(prompt string) {
	if t.loaded && !strings.Contains(t.request.Prompt, strings.TrimSpace(prompt)) && !strings.Contains(prompt, t.request.Prompt) {
		t.fail(domain.Errorf(domain.ProtocolFault, "%s replayed its earlier replies after the next prompt, so they cannot be told from the new one", t.name))
	}
}

// withTextBlock returns a chunk with one block of text for its content, which is all that editors can read there.
func withTextBlock(chunk, content gjson.Result, text string) gjson.Result {
	if !content.Exists() {
		return chunk
	}
	start := content.Index - chunk.Index
	return gjson.Parse(chunk.Raw[:start] + domain.Format(textBlock(text)) + chunk.Raw[start+len(content.Raw):])
}
