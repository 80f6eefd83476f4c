package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/sjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

// handleUpdate handles an update of the turn's session. It reports false if the update does not belong to the turn.
func (t *promptTurn) handleUpdate(sent *sessionUpdate, raw json.RawMessage) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over || sent.Kind == "available_commands_update" {
		return false
	}
	t.noteCost(sent)
	if t.fault == nil {
		t.forward(sent, raw)
	}
	return true
}

// forward reads an update for the reply, and gives it to the listener as it came, with the fields that awf needs beside it.
// The caller holds mu.
func (t *promptTurn) forward(sent *sessionUpdate, raw json.RawMessage) {
	update := run.AgentUpdate{Kind: sent.Kind}
	t.applyMeta(sent)
	switch update.Kind {
	case run.MessageChunk, run.ThoughtChunk:
		update.Text = textsOf(sent.Content)
		if update.Text == "" && update.Kind == run.MessageChunk && cmp.Or(lenient.Decode[contentBlock](sent.Content).Type, "text") != "text" {
			t.worked = true
		}
		if sent.Content != nil && !lenient.IsObject(sent.Content) {
			raw = withTextBlock(raw, update.Text)
		}
		if !t.readChunk(&update, sent) {
			return
		}
	case run.ToolCall, run.ToolCallUpdate:
		t.readToolUpdate(&update, sent)
	case "notice":
		t.listener.Notice(strings.TrimSuffix(sent.Title+": "+sent.Description, ": "))
		return
	case "user_message_chunk":
		t.refuseLateReplay(textsOf(sent.Content))
		return
	case "", "session_info_update", "current_mode_update", "config_option_update":
		return // These are about the agent's session, which is not the user's.
	}
	// In JSON a carriage return is only white space, but an event stream ends its line there.
	update.Raw = bytes.ReplaceAll(raw, []byte("\r"), []byte(" "))
	t.listener.Update(update)
}

// readChunk reads a piece of a message or a thought, and reports whether the listener is to get it.
func (t *promptTurn) readChunk(update *run.AgentUpdate, sent *sessionUpdate) bool {
	switch {
	case update.Kind == run.ThoughtChunk:
		if strings.HasPrefix(update.Text, geminiRetryPrefix) {
			t.retryReason = update.Text
		}
	case t.dialect.isAboutSettings(update.Text), t.handleProgramMessage(update.Text):
		return false
	case !sent.Meta.isFromSubagent():
		t.addText(sent.MessageID, update)
	}
	return t.fault == nil
}

func (t *promptTurn) readToolUpdate(update *run.AgentUpdate, sent *sessionUpdate) {
	t.worked = true
	update.ToolID = sent.ToolCallID
	update.Title = sent.Title
	update.Status = sent.Status
	update.Text = cmp.Or(sent.Meta.TerminalOutputDelta.Data, sent.Meta.TerminalOutput.Data)
	call := t.trackCall(sent, update.Kind == run.ToolCall)
	// While its input is on the way, a call has only a placeholder for a title, which the listener does not get.
	if call.input == "{}" && cmp.Or(update.Status, "pending") == "pending" {
		update.Title = ""
		call.untitled = true
	} else if call.untitled {
		update.Title = call.title
		call.untitled = false
	}
	if update.Status == "completed" {
		t.checkCompleted(call)
	}
	if update.EndsToolCall() {
		delete(t.calls, update.ToolID)
	}
}

// refuseLateReplay fails the first turn after a load if an earlier prompt shows that the history is still being replayed.
func (t *promptTurn) refuseLateReplay(prompt string) {
	if t.loaded && !strings.Contains(t.request.Prompt, strings.TrimSpace(prompt)) && !strings.Contains(prompt, t.request.Prompt) {
		t.fail(domain.Errorf(domain.ProtocolFault,
			"%s replayed its earlier replies after the next prompt, so they cannot be told from the new one", t.name))
	}
}

// withTextBlock returns a chunk with one block of text for its content, which is all that editors can read there.
// The rest of the chunk is forwarded untouched.
func withTextBlock(chunk json.RawMessage, text string) json.RawMessage {
	changed, _ := sjson.SetRawBytes(chunk, "content", []byte(domain.Format(textBlock(text)))) // The path is valid, so this cannot fail.
	return changed
}
