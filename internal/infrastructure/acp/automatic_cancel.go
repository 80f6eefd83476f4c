package acp

import (
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
)

// automaticCancelWindow is how soon after a rejection a cancel counts as the client's own.
const automaticCancelWindow = 2 * time.Second

// automaticCancels recognises the session/cancel that some clients send after each reject_once answer.
// The user chose to skip a step or to deny a tool, and not to stop the run.
//
// It reads the frames themselves, because the SDK hands over an answer later than the cancel that follows it.
type automaticCancels struct {
	mu sync.Mutex
	// requests holds the params of the open permission requests, by their JSON-RPC id.
	requests map[string]gjson.Result
	// deadlines holds, for each session that has just had a rejection, until when its cancel is expected.
	deadlines map[string]time.Time
}

func newAutomaticCancels() *automaticCancels {
	return &automaticCancels{requests: map[string]gjson.Result{}, deadlines: map[string]time.Time{}}
}

// observe must see each frame, in the order of the wire.
func (c *automaticCancels) observe(outgoing bool, frame []byte, now time.Time) {
	method := gjson.GetBytes(frame, "method").Str
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case outgoing && method == sdk.ClientMethodSessionRequestPermission:
		c.requests[gjson.GetBytes(frame, "id").Raw] = gjson.GetBytes(frame, "params.{sessionId,options}")
	case !outgoing && method == sdk.AgentMethodSessionPrompt:
		delete(c.deadlines, gjson.GetBytes(frame, "params.sessionId").Str)
	case !outgoing && method == "":
		id, chosen := gjson.GetBytes(frame, "id").Raw, gjson.GetBytes(frame, "result.outcome.optionId").Str
		request := c.requests[id]
		session := request.Get("sessionId").Str
		delete(c.requests, id)
		delete(c.deadlines, session)
		for _, option := range request.Get("options").Array() {
			if option.Get("optionId").Str == chosen && option.Get("kind").Str == string(run.RejectOnce) {
				c.deadlines[session] = now.Add(automaticCancelWindow)
			}
		}
	}
}

// take reports whether a cancel is the automatic one. A second cancel is the user's.
func (c *automaticCancels) take(session string, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	deadline := c.deadlines[session]
	delete(c.deadlines, session)
	return now.Before(deadline)
}
