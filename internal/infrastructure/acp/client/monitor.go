package client

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"awf/internal/domain/run"
)

const (
	// quietTime is how long a session must be silent before text that is out of order counts as over.
	quietTime = 200 * time.Millisecond
	// replayWait is how long a loaded session may take to begin its replay, and quietLimit how long any may take to fall silent.
	replayWait = 2 * time.Second
	quietLimit = 30 * time.Second
	// trialTurns is how many turns an unknown agent must end in good order before its next prompts go out without a wait.
	trialTurns = 3
	// lateWindow is how long after a turn its listener is warned of late text.
	lateWindow = 10 * time.Second
	// maxLateText bounds the late text that is kept for a warning.
	maxLateText = 4 << 10
)

// sessionMonitor receives what an agent sends for one session outside its turns: replayed history, late text and its commands.
type sessionMonitor struct {
	connection *connection

	mu sync.Mutex
	// opened is set if awf opened the session, and so it is no child of another.
	opened bool
	// closed is set while awf has closed the session and not brought it back.
	closed   bool
	commands []string
	// lastActive is when the last turn ended, or text came after it.
	lastActive time.Time
	// replaying is set while history is expected. message is the latest message of the agent in it.
	replaying bool
	messageID string
	message   []byte
	replayed  bool
	// warn is that of the last turn's listener. It is set while text would count as late for that turn, until expiry clears it.
	warn   func(string)
	expiry *time.Timer
	late   []byte
}

func (c *connection) monitor(sessionID string) *sessionMonitor {
	found, known := c.monitors.Load(sessionID)
	if !known {
		found, _ = c.monitors.LoadOrStore(sessionID, &sessionMonitor{connection: c})
	}
	return found.(*sessionMonitor)
}

// markOpened marks the session as one that awf opened.
func (w *sessionMonitor) markOpened() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened = true
	w.closed = false
}

// forgetSoon frees the monitor of a session that awf has closed, once late text has had a moment to arrive.
// Until then it holds the last turn's listener, and with it all of that run.
func (w *sessionMonitor) forgetSoon(sessionID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	time.AfterFunc(quietTime, func() {
		w.reportLateText()
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.closed {
			return
		}
		if w.expiry != nil {
			w.expiry.Stop()
		}
		w.warn = nil
		w.connection.monitors.Delete(sessionID)
	})
}

func (w *sessionMonitor) isOpened() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.opened
}

func (w *sessionMonitor) hasCommand(command string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Contains(w.commands, command)
}

// receive takes an update that belongs to no turn.
func (w *sessionMonitor) receive(update *sessionUpdate) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case update.Kind == "available_commands_update":
		w.commands = nil
		for _, command := range update.AvailableCommands {
			w.commands = append(w.commands, command.Name)
		}
	case w.replaying:
		w.receiveReplay(update)
	case update.Kind == run.MessageChunk && w.warn != nil:
		w.receiveLate(textsOf(update.Content))
	}
}

func (w *sessionMonitor) receiveReplay(update *sessionUpdate) {
	switch update.Kind {
	case run.MessageChunk:
		if update.MessageID != w.messageID || len(w.message) > run.MaxOutput {
			w.messageID = update.MessageID
			w.message = nil
		}
		w.message = append(w.message, textsOf(update.Content)...)
	case "user_message_chunk", run.ToolCall:
		w.message = nil
	case run.ThoughtChunk, run.ToolCallUpdate:
	default:
		return
	}
	w.lastActive = time.Now()
	w.replayed = true
}

func (w *sessionMonitor) receiveLate(text string) {
	if text == "" || w.connection.dialect.isAboutSettings(text) {
		return
	}
	w.connection.sentLateText.Store(true)
	if w.late == nil {
		time.AfterFunc(quietTime, w.reportLateText)
	}
	w.lastActive = time.Now()
	if len(w.late) <= maxLateText {
		w.late = append(w.late, text...)
	}
}

// reportLateText warns the last turn's listener of the text that came after the turn, if any did.
func (w *sessionMonitor) reportLateText() {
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

// expectLateText makes text outside a turn count as late, and reports it to warn. With nil, such text is dropped.
func (w *sessionMonitor) expectLateText(warn func(string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.expiry != nil {
		w.expiry.Stop()
	}
	w.warn = warn
	w.replaying = false
	w.message = nil
	if warn != nil {
		w.lastActive = time.Now()
		w.expiry = time.AfterFunc(lateWindow, w.expire)
	}
}

// expire lets go of the last turn's listener. It leaves alone a replay that has begun since.
func (w *sessionMonitor) expire() {
	w.reportLateText()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.warn = nil
}

func (w *sessionMonitor) expectReplay() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.replaying = true
	w.replayed = false
	w.message = nil
}

func (w *sessionMonitor) replayedMessage() (id, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.messageID, string(w.message)
}

// awaitQuiet returns once the session has said nothing for quietTime.
func (w *sessionMonitor) awaitQuiet(ctx context.Context) {
	for limit := time.Now().Add(quietLimit); time.Now().Before(limit); {
		w.mu.Lock()
		rest := quietTime - time.Since(w.lastActive)
		w.mu.Unlock()
		if rest <= 0 || !pause(ctx, rest) {
			break
		}
	}
}

// awaitLateText keeps the session's next prompt back while text of its last turn may be on the way.
// Nothing in ACP says to which turn a chunk belongs, so only the time tells them apart.
func (w *sessionMonitor) awaitLateText(ctx context.Context) {
	c := w.connection
	trusted := c.dialect.keepsOrder || c.checkedTurns.Load() >= trialTurns
	if !trusted || c.sentLateText.Load() {
		w.awaitQuiet(ctx)
		c.checkedTurns.Add(1)
	}
	w.reportLateText()
	w.expectLateText(nil)
}

// awaitReplay waits, after the answer to session/load, for the rest of the history, and reports whether any came.
// A replay that has already ended with the session's last reply costs no wait.
func (w *sessionMonitor) awaitReplay(ctx context.Context, lastReply string) bool {
	ending := strings.TrimSpace(lastReply[max(len(lastReply)-200, 0):])
	if _, message := w.replayedMessage(); ending != "" && strings.Contains(message, ending) && !w.connection.dialect.replaysLate {
		return true
	}
	w.mu.Lock()
	w.lastActive = time.Now()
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
