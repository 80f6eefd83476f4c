package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
	"awf/internal/text/display"
)

const (
	// retryPause is the least time that an agent waits before it asks its model again.
	retryPause = time.Second
	// pathLeadIn keeps an agent from taking a prompt that starts with a path for one of its commands.
	pathLeadIn = "The user writes:\n"
	// repeatRequest asks for a reply that came in parts which may overlap.
	repeatRequest = "Your last answer was interrupted on its way to me. " +
		"Send that whole answer again, from its start, with nothing added. Use no tools."
)

// replyText gathers what the agent has said since its last tool call.
type replyText struct {
	// withID holds the chunks that have a message id, and withoutID those without.
	// An agent that gives its messages ids sends its warnings without one.
	withID, withoutID []byte
	// messageID names the latest message, which begins at messageStart in withID.
	messageID    string
	messageStart int
	// countsSinceText is how often the agent has counted tokens since its latest chunk.
	countsSinceText int
	// lastChunk is when the latest chunk with an id came, and paused is set if its message stood still for retryPause.
	lastChunk time.Time
	paused    bool
	// restarting is set once the agent says that it asks its model again, until the new answer begins.
	restarting bool
	// interrupted is set if the stream dropped amid the text, and the model was told to go on.
	interrupted bool
}

// add appends a chunk. A new message takes the place of the last, which was commentary or cut short, unless it continues it.
func (r *replyText) add(d dialect, messageID, text string) (replaced bool) {
	r.restarting = false
	if messageID == "" {
		r.withoutID = append(r.withoutID, text...)
		return false
	}
	now := time.Now()
	switch {
	case messageID == r.messageID:
		r.paused = r.paused || now.Sub(r.lastChunk) >= retryPause
	case d.continues != nil && d.continues(r):
		r.messageStart = len(r.withID)
		r.paused = false
	case strings.TrimSpace(text) == "" && len(r.withID) > 0:
		return false // A blank message is no answer.
	default:
		replaced = len(r.withID) > r.messageStart
		r.withID = r.withID[:r.messageStart]
		r.paused = false
	}
	r.withID = append(r.withID, text...)
	r.messageID = messageID
	r.lastChunk = now
	r.countsSinceText = 0
	return replaced
}

func (r *replyText) size() int { return len(r.withID) + len(r.withoutID) }

func (r *replyText) String() string { return cmp.Or(string(r.withID), string(r.withoutID)) }

// lastMessage returns what the agent has said since its last tool call or, if that is blank, before it.
func (t *promptTurn) lastMessage() string {
	if text := t.text.String(); strings.TrimSpace(text) != "" {
		return text
	}
	return t.earlier
}

// forgetText drops all that the agent has said in the turn.
func (t *promptTurn) forgetText() {
	t.text = replyText{}
	t.earlier = ""
}

// applyMeta applies to the reply what the _meta of an update says about it. The caller holds mu.
func (t *promptTurn) applyMeta(update *sessionUpdate) {
	t.noteRetry(update)
	switch meta := &update.Meta; {
	case meta.isFromSubagent():
	case meta.modelFailed():
		t.modelFailed = true
	case meta.restartsReply():
		t.restartReply()
	case meta.interruptsReply() && t.text.size() > 0:
		t.text.interrupted = true
	case update.Kind == "usage_update" && !meta.isAboutQuota():
		t.text.countsSinceText++
	}
}

// restartReply drops the text so far, because the agent asks its model again. The caller holds mu.
func (t *promptTurn) restartReply() {
	t.withdrawn = t.withdrawn || t.text.size() > 0
	t.text = replyText{restarting: true}
}

// addText adds a chunk to the reply, or fails the turn if the reply grows too large. The caller holds mu.
func (t *promptTurn) addText(messageID string, update *run.AgentUpdate) {
	text := update.Text
	if text == "" {
		return
	}
	if t.text.size()+len(text) > run.MaxOutput {
		t.fail(domain.Errorf(domain.ExecutionFailed, "the reply of %s is past the limit of %d MiB", t.name, run.MaxOutput>>20))
		return
	}
	update.Replaces = t.text.add(t.dialect, messageID, text) || t.withdrawn
	if update.Replaces {
		t.listener.Notice(t.name + " began a new answer, which takes the place of the text before it")
	}
	t.withdrawn = false
}

// textsOf returns the text of a chunk's content, which some agents send as a list of blocks or as a bare string.
func textsOf(content json.RawMessage) string {
	if lenient.IsObject(content) {
		return lenient.Decode[contentBlock](content).Text
	}
	var text strings.Builder
	for _, item := range lenient.Decode[lenient.List[json.RawMessage]](content) {
		if lenient.IsObject(item) {
			block := lenient.Decode[contentBlock](item)
			text.WriteString(cmp.Or(block.Text, block.Content.Text))
		} else {
			text.WriteString(lenient.Decode[string](item))
		}
	}
	return text.String()
}

// obtainReply sends the prompt, and one more if the first brought no reply that can be used. It returns the agent's last answer.
func (t *promptTurn) obtainReply(ctx context.Context, s *agentSession) (promptResult, error) {
	text := t.promptText(s)
	blocks := t.promptBlocks(s, text)
	result, err := t.exchange(ctx, s, blocks)
	if err != nil || ctx.Err() != nil || t.fault != nil || result.StopReason != "end_turn" {
		return result, err
	}
	first, _, _ := strings.Cut(strings.Join(strings.Fields(display.Head(text, 200)), " "), " ")
	command, startsWithSlash := strings.CutPrefix(first, "/")
	t.ranCommand = startsWithSlash && s.monitor.hasCommand(command)
	switch {
	case startsWithSlash && !t.ranCommand && t.isEmpty(result) && result.Usage.OutputTokens == 0:
		blocks[0] = textBlock(pathLeadIn + text)
		return t.exchange(ctx, s, blocks)
	case t.text.interrupted:
		t.listener.Notice("the answer of " + t.name + " was interrupted, so it is asked to send it again")
		t.forgetText()
		t.worked = false
		t.withdrawn = true
		return t.exchange(ctx, s, []domain.Value{textBlock(repeatRequest)})
	case t.text.paused && t.dialect.resendsUnmarked && s.connection.capabilities.LoadSession.offered:
		t.takeStoredMessage(ctx, s)
	}
	return result, nil
}

// takeStoredMessage has the agent replay the session. It then takes the last message as the agent stored it,
// because that lacks a first attempt whose stream was dropped.
func (t *promptTurn) takeStoredMessage(ctx context.Context, s *agentSession) {
	ctx, cancel := s.connection.deadline(ctx, "load a session")
	defer cancel()
	s.monitor.expectReplay()
	_, err := s.connection.call(ctx, "session/load", s.params)
	s.model, s.effort, s.mode = "", "", "" // A load may reset them.
	id, stored := s.monitor.replayedMessage()
	s.monitor.expectLateText(t.listener.Warn)
	streamed := string(t.text.withID[t.text.messageStart:])
	switch {
	case err != nil:
		t.listener.Warn(fmt.Sprintf("the reply of %s stood still, and may hold a first attempt that was cut short; "+
			"it could not be checked: %v", t.name, err))
	case id == t.text.messageID && stored != "" && stored != streamed && strings.HasSuffix(streamed, stored):
		t.text.withID = append(t.text.withID[:t.text.messageStart], stored...)
		t.listener.Notice(t.name + " sent its answer again after a dropped stream; only the second counts")
	}
}

// isEmpty reports whether the turn showed no sign of work: no text, no tool call, and no run of another awf.
func (t *promptTurn) isEmpty(result promptResult) bool {
	return !t.worked && !t.ranCommand && strings.TrimSpace(t.text.String()) == "" && !result.Meta.AWF.Present
}

// incompleteError says why a turn that the agent ended normally has no whole reply, or returns nil.
func (t *promptTurn) incompleteError(result promptResult, c *connection) error {
	tokens := int(result.Usage.OutputTokens + result.Usage.ThoughtTokens)
	switch limit := t.dialect.outputLimit; {
	case t.isEmpty(result), t.text.restarting, t.text.interrupted:
		text := t.name + " ended its turn without a reply"
		if t.retryReason != "" {
			text += " (" + t.retryReason + ")"
		}
		return domain.Errorf(domain.ExecutionFailed, "%s", withQuote(text, c.stderrSince(t.stderrBefore)))
	case limit > 0 && (tokens == limit || tokens == limit-1):
		return domain.Errorf(domain.ExecutionFailed, "%s reached its limit of %d tokens before it had finished", t.name, limit)
	}
	return nil
}
