package client

import (
	"slices"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// openTurns returns the turns that are under way.
func (c *connection) openTurns() (open []*promptTurn) {
	for _, value := range c.turns.Range {
		open = append(open, value.(*promptTurn))
	}
	return open
}

// owningTurn returns the open turn of a session, or else that of its parent, or nil.
func (c *connection) owningTurn(sessionID string) *promptTurn {
	if t := c.openTurn(sessionID); t != nil {
		return t
	}
	return c.parentTurn(sessionID)
}

// parentTurn returns the turn for which a child session works, or nil if that is not clear.
// A child is a session that awf did not open, such as a subagent's.
// A child stays with the session for which it first worked, so that it never gets the policy of another step.
func (c *connection) parentTurn(child string) *promptTurn {
	if c.monitor(child).isOpened() {
		return nil
	}
	if parent, known := c.parents.Load(child); known {
		return c.openTurn(parent.(string))
	}
	open := c.openTurns()
	if len(open) != 1 || c.retired.Load() {
		return nil
	}
	c.parents.Store(child, open[0].reply.Session.ID)
	return open[0]
}

// answerUnowned answers a request that no turn can be shown to own with the ID of an option, or "" for none.
// It allows a child's call only if every open turn would. It tells them all that a child asked,
// but not for what, because the call may hold another run's secrets.
func (c *connection) answerUnowned(params permissionParams) (option string) {
	child := params.SessionID
	if _, known := c.parents.Load(child); known || c.monitor(child).isOpened() {
		return ""
	}
	open := c.openTurns()
	restricted := func(t *promptTurn) bool {
		options := t.request.Options
		return t.request.Policy != workflow.AllowAll || t.limits.readOnly || options["allowed_tools"] != nil || options["denied_tools"] != nil
	}
	if len(open) > 0 && !c.retired.Load() && !slices.ContainsFunc(open, restricted) {
		for _, offered := range params.Options {
			if offered.Kind == run.AllowOnce {
				option = offered.OptionID
				break
			}
		}
	}
	for _, t := range open {
		t.reportUnowned(option != "")
	}
	return option
}

func (t *promptTurn) reportUnowned(allowed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.over:
	case allowed:
		t.listener.Notice("a subagent of " + t.name + " asked for permission, which the policy allows")
	default:
		t.denied = "a subagent's request"
		t.listener.Warn("a subagent of " + t.name + " asked for permission and was denied: " +
			"several steps use the agent, and it did not say for which it works")
	}
}
