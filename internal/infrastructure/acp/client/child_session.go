package client

import (
	"slices"

	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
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
	open := c.openTurns()
	if len(open) != 1 || c.retired.Load() {
		return nil
	}
	c.parents.Store(child, open[0].reply.Session.ID)
	return open[0]
}

// answerOrphan answers a request that no turn can be shown to own with the ID of an option, or "" for none.
// It allows a child's call only if every open turn would. It tells them all, but not what the call is, which may hold another run's secrets.
func (c *connection) answerOrphan(params gjson.Result) (option string) {
	child := params.Get("sessionId").Str
	if _, known := c.parents.Load(child); known || c.watch(child).isOwn() {
		return ""
	}
	open := c.openTurns()
	restricted := func(t *turn) bool {
		options := t.request.Options
		return t.request.Policy != workflow.AllowAll || t.limits.readOnly || options["allowed_tools"] != nil || options["denied_tools"] != nil
	}
	if len(open) > 0 && !c.retired.Load() && !slices.ContainsFunc(open, restricted) {
		option = params.Get(`options.#(kind=="allow_once").optionId`).Str
	}
	for _, t := range open {
		t.noteOrphan(option != "")
	}
	return option
}

func (t *turn) noteOrphan(allowed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.over:
	case allowed:
		t.listener.Notice("a subagent of " + t.name + " asked for permission, which the policy allows")
	default:
		t.denied = "a subagent's request"
		t.listener.Warn("a subagent of " + t.name + " asked for permission and was denied: several steps use the agent, and it did not say for which it works")
	}
}

func isToolUpdate(update gjson.Result) bool {
	kind := update.Get("sessionUpdate").Str
	return kind == run.ToolCall || kind == run.ToolCallUpdate
}
