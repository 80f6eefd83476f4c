package client

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

const (
	// retryPause is the least time that an agent waits before it asks its model again.
	retryPause = time.Second
	// pathLeadIn keeps an agent from taking a prompt that starts with a path for one of its commands.
	pathLeadIn = "The user writes:\n"
	// repeatRequest asks for a reply that came in parts which may overlap.
	repeatRequest = "Your last answer was interrupted on its way to me. Send that whole answer again, from its start, with nothing added. Use no tools."
)

// replyText gathers what the agent has said since its last tool call.
type replyText struct {
	// Agents that number their messages send warnings as chunks without a number.
	numbered, unnumbered []byte
	// messageID names the latest message, which begins at messageStart in numbered.
	messageID    string
	messageStart int
	// countsSinceText is how often the agent has counted tokens since its latest chunk.
	countsSinceText int
	// heard is when the latest numbered chunk came, and paused is set if its message stood still for retryPause.
	heard  time.Time
	paused bool
	// restarting is set from the agent's word that it asks its model again until the new answer begins.
	restarting bool
	// interrupted is set if the stream dropped amid the text, and the model was told to go on.
	interrupted bool
}

// add appends a chunk. A new message takes the place of the last, which was commentary or cut short, unless it continues it.
func (r *replyText) add(d dialect, messageID, text string) (replaced bool) {
	r.restarting = false
	if messageID == "" {
		r.unnumbered = append(r.unnumbered, text...)
		return false
	}
	now := time.Now()
	switch {
	case messageID == r.messageID:
		r.paused = r.paused || now.Sub(r.heard) >= retryPause
	case d.continues != nil && d.continues(r):
		r.messageStart, r.paused = len(r.numbered), false
	case strings.TrimSpace(text) == "" && len(r.numbered) > 0:
		return false // A blank message is no answer.
	default:
		replaced = len(r.numbered) > r.messageStart
		r.numbered, r.paused = r.numbered[:r.messageStart], false
	}
	r.numbered = append(r.numbered, text...)
	r.messageID, r.heard, r.countsSinceText = messageID, now, 0
	return replaced
}

func (r *replyText) size() int { return len(r.numbered) + len(r.unnumbered) }

func (r *replyText) String() string { return cmp.Or(string(r.numbered), string(r.unnumbered)) }

// lastMessage returns what the agent has said since its last tool call or, if that is blank, before it.
func (t *turn) lastMessage() string {
	if text := t.text.String(); strings.TrimSpace(text) != "" {
		return text
	}
	return t.earlier
}

// heed applies the signs of an update to the reply. The caller holds mu.
func (t *turn) heed(kind string, s signs) {
	switch {
	case s.subagent:
	case s.broken:
		t.broken = true
	case s.restarts:
		t.withdrawn = t.withdrawn || t.text.size() > 0
		t.text = replyText{restarting: true}
	case s.interrupted && t.text.size() > 0:
		t.text.interrupted = true
	case kind == "usage_update" && !s.quota:
		t.text.countsSinceText++
	}
}

// addText adds a chunk to the reply, or fails the turn if the reply grows too large. The caller holds mu.
func (t *turn) addText(messageID string, update *run.AgentUpdate) {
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
func textsOf(content gjson.Result) string {
	if !content.IsArray() {
		return cmp.Or(content.Str, content.Get("text").Str)
	}
	var text strings.Builder
	for _, block := range content.Array() {
		text.WriteString(cmp.Or(block.Str, block.Get("text").Str, block.Get("content.text").Str))
	}
	return text.String()
}

// answer sends the prompt, and one more if the first brought no reply that can be used. It returns the agent's last answer.
func (t *turn) answer(ctx context.Context, s *session) (gjson.Result, error) {
	text := t.promptText(s)
	blocks := t.blocks(s, text)
	result, err := t.exchange(ctx, s, blocks)
	if err != nil || ctx.Err() != nil || t.fault != nil || result.Get("stopReason").Str != "end_turn" {
		return result, err
	}
	first, _, _ := strings.Cut(strings.Join(strings.Fields(display.Head(text, 200)), " "), " ")
	command, startsWithSlash := strings.CutPrefix(first, "/")
	t.ranCommand = startsWithSlash && s.watch.offers(command)
	switch {
	case startsWithSlash && !t.ranCommand && t.isEmpty(result) && result.Get("usage.outputTokens").Int() == 0:
		blocks[0] = textBlock(pathLeadIn + text)
		return t.exchange(ctx, s, blocks)
	case t.text.interrupted:
		t.listener.Notice("the answer of " + t.name + " was interrupted, so it is asked to send it again")
		t.text, t.earlier, t.worked, t.withdrawn = replyText{}, "", false, true
		return t.exchange(ctx, s, []domain.Value{textBlock(repeatRequest)})
	case t.text.paused && t.dialect.resendsUnmarked && s.connection.can("loadSession"):
		t.takeStoredMessage(ctx, s)
	}
	return result, nil
}

// takeStoredMessage has the agent replay the session. What it has stored of its last message lacks a dropped first attempt.
func (t *turn) takeStoredMessage(ctx context.Context, s *session) {
	ctx, cancel := s.connection.deadline(ctx, "load a session")
	defer cancel()
	s.watch.expectReplay()
	_, err := s.connection.call(ctx, "session/load", s.params)
	s.model, s.effort, s.mode = "", "", "" // A load may reset them.
	id, stored := s.watch.replayedMessage()
	s.watch.expectLateText(t.listener.Warn)
	streamed := string(t.text.numbered[t.text.messageStart:])
	switch {
	case err != nil:
		t.listener.Warn(fmt.Sprintf("the reply of %s stood still, and may hold a first attempt that was cut short; it could not be checked: %v", t.name, err))
	case id == t.text.messageID && stored != "" && stored != streamed && strings.HasSuffix(streamed, stored):
		t.text.numbered = append(t.text.numbered[:t.text.messageStart], stored...)
		t.listener.Notice(t.name + " sent its answer again after a dropped stream; only the second counts")
	}
}

// isEmpty reports whether the turn showed no sign of work: no text, no tool call, and no run of another awf.
func (t *turn) isEmpty(result gjson.Result) bool {
	return !t.worked && !t.ranCommand && strings.TrimSpace(t.text.String()) == "" && !result.Get("_meta.awf").Exists()
}

// incomplete says why a turn that the agent ended normally has no whole reply, or returns nil.
func (t *turn) incomplete(result gjson.Result, c *connection) error {
	tokens := result.Get("usage.outputTokens").Int() + result.Get("usage.thoughtTokens").Int()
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
