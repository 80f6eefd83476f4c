package client

import (
	"fmt"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
)

// openTurns returns the turns that are under way.
func (c *connection) openTurns() (open []*turn) {
	for _, value := range c.turns.Range {
		open = append(open, value.(*turn))
	}
	return open
}

// parentTurn returns the turn for which a session that awf did not open works, as a subagent's does, or nil if that is not clear.
// A child stays with the session for which it first worked, so that it never gets the policy of another step.
func (c *connection) parentTurn(params gjson.Result) *turn {
	child := params.Get("sessionId").Str
	if c.watch(child).isOwn() {
		return nil
	}
	if parent, known := c.parents.Load(child); known {
		return c.turn(parent.(string))
	}
	parent := params.Get("_meta.parentSessionId").Str
	if open := c.openTurns(); parent == "" && len(open) == 1 && !c.retired.Load() {
		parent = open[0].reply.Session.ID
	}
	if parent == "" {
		return nil
	}
	c.parents.Store(child, parent)
	return c.turn(parent)
}

// refuseOrphan tells the open turns of a child session's request that none of them can be shown to own.
// It does not name the call, which may hold another run's secrets.
func (c *connection) refuseOrphan(sessionID string) {
	if _, known := c.parents.Load(sessionID); known || c.watch(sessionID).isOwn() {
		return
	}
	for _, t := range c.openTurns() {
		t.mu.Lock()
		if !t.over {
			t.listener.Warn(fmt.Sprintf("a subagent of %s asked for permission and was denied: several steps use the agent, and it did not say for which it works", t.name))
			t.denied = "a subagent's request"
		}
		t.mu.Unlock()
	}
}

func isToolUpdate(update gjson.Result) bool {
	kind := update.Get("sessionUpdate").Str
	return kind == domain.ToolCall || kind == domain.ToolCallUpdate
}
