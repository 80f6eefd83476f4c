package client

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
)

const (
	// quietTime is how long a session must be silent before text that is out of order counts as over.
	quietTime = 200 * time.Millisecond
	// replayWait is how long a loaded session may take to begin its replay, and settleLimit how long any may take to fall silent.
	replayWait  = 2 * time.Second
	settleLimit = 30 * time.Second
	// trialTurns is how many turns an unknown agent must end in good order before its next prompts go out without a wait.
	trialTurns = 3
	// lateWindow is how long after a turn its listener hears of late text.
	lateWindow = 10 * time.Second
	// maxLateText bounds the late text that is kept for a warning.
	maxLateText = 4 << 10
)

// watch hears what an agent says of one session outside its turns: replayed history, late text and its commands.
type watch struct {
	connection *connection

	mu sync.Mutex
	// opened is set if awf opened the session, and so it is no child of another.
	opened   bool
	commands []string
	// heard is when the last turn ended, or text came after it.
	heard time.Time
	// replaying is set while history is expected. message is the latest message of the agent in it.
	replaying bool
	messageID string
	message   []byte
	replayed  bool
	// warn reaches the last turn's listener, while text would be late for that turn. expiry takes it away.
	warn   func(string)
	expiry *time.Timer
	late   []byte
}

func (c *connection) watch(sessionID string) *watch {
	found, known := c.watches.Load(sessionID)
	if !known {
		found, _ = c.watches.LoadOrStore(sessionID, &watch{connection: c})
	}
	return found.(*watch)
}

// own marks the session as one that awf opened.
func (w *watch) own() *watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened = true
	return w
}

func (w *watch) isOwn() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.opened
}

func (w *watch) offers(command string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Contains(w.commands, command)
}

// hear takes an update that belongs to no turn.
func (w *watch) hear(update gjson.Result) {
	fields := readMembers(update)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case fields.update == "available_commands_update":
		w.commands = nil
		for _, name := range update.Get("availableCommands.#.name").Array() {
			w.commands = append(w.commands, name.Str)
		}
	case w.replaying:
		w.hearReplay(&fields)
	case fields.update == run.MessageChunk && w.warn != nil:
		w.hearLate(textsOf(fields.content))
	}
}

func (w *watch) hearReplay(fields *members) {
	switch fields.update {
	case run.MessageChunk:
		if fields.messageID != w.messageID || len(w.message) > run.MaxOutput {
			w.messageID, w.message = fields.messageID, nil
		}
		w.message = append(w.message, textsOf(fields.content)...)
	case "user_message_chunk", run.ToolCall:
		w.message = nil
	case run.ThoughtChunk, run.ToolCallUpdate:
	default:
		return
	}
	w.heard, w.replayed = time.Now(), true
}

func (w *watch) hearLate(text string) {
	if chatter := w.connection.dialect.chatter; text == "" || chatter != "" && strings.HasPrefix(text, chatter) {
		return
	}
	w.connection.disorderly.Store(true)
	if w.late == nil {
		time.AfterFunc(quietTime, w.reportLateText)
	}
	if w.heard = time.Now(); len(w.late) <= maxLateText {
		w.late = append(w.late, text...)
	}
}

// reportLateText warns the last turn's listener of the text that came after the turn, if any did.
func (w *watch) reportLateText() {
	w.mu.Lock()
	warn, late := w.warn, strings.TrimSpace(string(w.late))
	w.late = nil
	w.mu.Unlock()
	if warn == nil || late == "" {
		return
	}
	if len(late) > maxLateText { // A part of the text could end inside a secret.
		late = "more than 4 KiB"
	}
	warn(fmt.Sprintf("%s sent text after it had ended its turn, which is in no step's output: %s", w.connection.name, late))
}

// expectLateText makes text outside a turn count as late, and sends word of it to warn. With nil, such text is dropped.
func (w *watch) expectLateText(warn func(string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.expiry != nil {
		w.expiry.Stop()
	}
	w.warn, w.replaying, w.message = warn, false, nil
	if warn != nil {
		w.heard = time.Now()
		w.expiry = time.AfterFunc(lateWindow, w.expire)
	}
}

// expire lets go of the last turn's listener. It leaves alone a replay that has begun since.
func (w *watch) expire() {
	w.reportLateText()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.warn = nil
}

func (w *watch) expectReplay() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.replaying, w.replayed, w.message = true, false, nil
}

func (w *watch) replayedMessage() (id, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.messageID, string(w.message)
}

// awaitQuiet returns once the session has said nothing for quietTime.
func (w *watch) awaitQuiet(ctx context.Context) {
	for limit := time.Now().Add(settleLimit); time.Now().Before(limit); {
		w.mu.Lock()
		rest := quietTime - time.Since(w.heard)
		w.mu.Unlock()
		if rest <= 0 || !pause(ctx, rest) {
			break
		}
	}
}

// awaitLateText keeps the session's next prompt back while text of its last turn may be on the way.
// Nothing in ACP says to which turn a chunk belongs, so only the time tells them apart.
func (w *watch) awaitLateText(ctx context.Context) {
	c := w.connection
	trusted := c.dialect.keepsOrder || c.orderlyTurns.Load() >= trialTurns
	if !trusted || c.disorderly.Load() {
		w.awaitQuiet(ctx)
		c.orderlyTurns.Add(1)
	}
	w.reportLateText()
	w.expectLateText(nil)
}

// awaitReplay waits, after the answer to session/load, for the rest of the history, and reports whether any came.
// A replay that has already ended with the session's last reply costs no wait.
func (w *watch) awaitReplay(ctx context.Context, lastReply string) bool {
	ending := strings.TrimSpace(lastReply[max(len(lastReply)-200, 0):])
	if _, message := w.replayedMessage(); ending != "" && strings.Contains(message, ending) && !w.connection.dialect.replaysLate {
		return true
	}
	w.mu.Lock()
	w.heard = time.Now()
	w.mu.Unlock()
	for limit := time.Now().Add(replayWait); ; {
		w.awaitQuiet(ctx)
		w.mu.Lock()
		replayed, endsWithReply := w.replayed, len(w.message) > 0
		w.mu.Unlock()
		if endsWithReply || time.Now().After(limit) || !pause(ctx, quietTime/10) {
			w.awaitQuiet(ctx)
			return replayed
		}
	}
}

// pause waits for a time, and reports false if ctx ended first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
