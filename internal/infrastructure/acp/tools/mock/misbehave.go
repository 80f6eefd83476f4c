package mock

import (
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// quirks are the odd behaviours of real agents that a directive has switched on for the rest of a turn.
type quirks struct {
	unasked, noPath, child, ignoresCancel bool
	// messageID numbers the chunks of the reply, if it is set.
	messageID string
}

// lateUpdate is an update that follows the answer to its request, after a delay.
type lateUpdate struct {
	delay  time.Duration
	update object
}

// misbehave plays the directives that imitate what real agents do wrong, or do in a way of their own.
func (t *turn) misbehave(verb, first, second string) {
	switch verb {
	case "unasked":
		t.quirks.unasked = true
	case "no-path":
		t.quirks.noPath = true
	case "child":
		t.quirks.child = true
	case "ignore-cancel":
		t.quirks.ignoresCancel = true
	case "message":
		t.quirks.messageID = rand.Text()[:12]
		t.say(first)
	case "resend":
		t.said.Reset()
		update := t.replyChunk(first)
		update["_meta"] = object{"retry": true, "reset": true}
		t.send(&t.session, update)
	case "info":
		t.send(&t.session, chunk(run.MessageChunk, "Info: "+first))
	case "list":
		update := t.replyChunk(first)
		update["content"] = []domain.Value{update["content"]}
		t.send(&t.session, update)
	case "late":
		delay, _ := time.ParseDuration(first) // Arguments were checked when they were read.
		t.late = append(t.late, lateUpdate{delay, t.replyChunk(second)})
	case "stderr":
		fmt.Fprintln(os.Stderr, first)
	case "stdout":
		_ = t.gate.Send([]byte(first)) // A client that is gone ends Serve.
	}
}

// sendLate sends updates in the background. The session's next turn says nothing before they are out. The caller holds mu.
func (a *Agent) sendLate(s *session, updates []lateUpdate, answered <-chan struct{}) {
	if len(updates) == 0 {
		return
	}
	s.backlog.Go(func() {
		<-answered
		for _, late := range updates {
			time.Sleep(late.delay)
			a.send(s, late.update)
		}
	})
}

// replay sends a loaded session's history: at once, or LateReplay after the answer. The caller holds mu.
func (a *Agent) replay(s *session, answered <-chan struct{}) {
	var updates []lateUpdate
	for _, exchange := range s.history {
		updates = append(updates,
			lateUpdate{update: chunk("user_message_chunk", exchange.Prompt)},
			lateUpdate{update: chunk(run.MessageChunk, exchange.Reply)},
		)
	}
	if a.LateReplay > 0 && len(updates) > 0 {
		updates[0].delay = a.LateReplay
		a.sendLate(s, updates, answered)
		return
	}
	for _, next := range updates {
		a.send(s, next.update)
	}
}
