package acp

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// usageMeter is what an editor's meter shows during a run: the fill of the latest agent's context, and the cost of the whole run.
type usageMeter struct {
	ledger run.Ledger
	// used and size are the context's, and size is 0 until an agent has reported them.
	used, size int64
}

// showContext takes the fill of an agent's context from its update. The agent's cost is left out, as it covers only one session.
func (p *projection) showContext(c *card, update json.RawMessage) {
	p.meter.used, p.meter.size = gjson.GetBytes(update, "used").Int(), gjson.GetBytes(update, "size").Int()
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
	meter := domain.Values{"sessionUpdate": "usage_update", "used": p.meter.used, "size": p.meter.size}
	if total.Cost > 0 {
		meter["cost"] = domain.Values{"amount": total.Cost, "currency": "USD"}
	}
	p.agent.emitter.emitRaw(p.id, []byte(domain.Format(meter)))
}
