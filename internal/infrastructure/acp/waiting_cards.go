package acp

import "awf/internal/domain/run"

// rememberWaiting keeps the plain title of a card that is about to be marked as waiting.
func (p *projection) rememberWaiting(c *card) {
	if p.waiting == nil {
		p.waiting = map[string][]toolCall{}
	}
	p.waiting[p.tree.RunID] = append(p.waiting[p.tree.RunID], toolCall{Update: run.ToolCallUpdate, ID: c.id, Title: c.title()})
}

// endWaiting takes the mark off the cards of the current run, which goes on.
func (p *projection) endWaiting() {
	for _, update := range p.waiting[p.tree.RunID] {
		p.sendToolCall(update)
	}
	delete(p.waiting, p.tree.RunID)
}

// forgetWaiting precedes a replay, which must not update a card before it has announced it.
func (a *Agent) forgetWaiting(sessionID string) {
	a.mu.Lock()
	p := a.projections[sessionID]
	a.mu.Unlock()
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.waiting = nil
	}
}
