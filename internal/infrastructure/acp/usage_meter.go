package acp

import (
	"encoding/json"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

// usageMeter is what an editor's meter shows during a run: the fill of the latest agent's context, and the cost of the whole run.
type usageMeter struct {
	ledger run.Ledger
	// used and size are the context's, and size is 0 until an agent has reported them.
	used, size int
}

// showContext takes the fill of an agent's context from its update. The agent's cost is left out, as it covers only one session.
func (p *projection) showContext(c *card, update json.RawMessage) {
	fill := lenient.Decode[struct{ Used, Size lenient.Int }](update)
	p.meter.used, p.meter.size = int(fill.Used), int(fill.Size)
	if !c.step.Concurrent {
		p.sendMeter()
	}
}

// sendMeter sends nothing in a chat, where the agent's own updates are passed on.
func (p *projection) sendMeter() {
	if p.chat || p.meter.size == 0 {
		return
	}
	total := p.meter.ledger.Total()
	update := usageUpdate{Update: "usage_update", Used: p.meter.used, Size: p.meter.size}
	if total.Cost > 0 {
		update.Cost = &usageCost{Amount: total.Cost, Currency: "USD"}
	}
	p.agent.emitter.emit(p.id, update)
}
