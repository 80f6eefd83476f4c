package acp

import (
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
)

// automaticCancelWindow is how soon after a rejection a cancel counts as the client's own.
const automaticCancelWindow = 2 * time.Second

// automaticCancels recognises the session/cancel that some clients send after each reject_once answer.
// The user chose to skip a step or to deny a tool, and not to stop the run.
//
// It reads the frames themselves, because the SDK hands over an answer later than the cancel that follows it.
type automaticCancels struct {
	mu sync.Mutex
	// requests holds the open permission requests, by their JSON-RPC id.
	requests jsonrpc.Pending[permissionParams]
	// deadlines holds, for each session that has just had a rejection, until when its cancel is expected.
	deadlines map[string]time.Time
}

type permissionParams struct {
	SessionID string
	Options   []struct {
		OptionID string
		Kind     run.OptionKind
	}
}

type permissionResult struct {
	Outcome struct{ OptionID string }
}

func newAutomaticCancels() *automaticCancels {
	return &automaticCancels{deadlines: map[string]time.Time{}}
}

// observe must see each frame, in the order of the wire.
func (c *automaticCancels) observe(outgoing bool, frame []byte, now time.Time) {
	message := jsonrpc.ParseLenient(frame)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case outgoing && message.Method == sdk.ClientMethodSessionRequestPermission:
		c.requests.Add(message.ID, lenient.Decode[permissionParams](message.Params))
	case !outgoing && message.Method == sdk.AgentMethodSessionPrompt:
		delete(c.deadlines, lenient.Decode[sessionParams](message.Params).SessionID)
	case !outgoing && message.IsResponse():
		request, _ := c.requests.Take(message.ID)
		delete(c.deadlines, request.SessionID)
		chosen := lenient.Decode[permissionResult](message.Result).Outcome.OptionID
		for _, option := range request.Options {
			if option.OptionID == chosen && option.Kind == run.RejectOnce {
				c.deadlines[request.SessionID] = now.Add(automaticCancelWindow)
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
