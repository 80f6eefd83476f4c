package mock

import (
	"strconv"

	"awf/internal/domain/run"
)

// contextSize is the context window that the mock claims to have.
const contextSize = 200_000

// spend adds dollars to the session's cost, and reports the new total.
func (t *turn) spend(dollars string) {
	amount, _ := strconv.ParseFloat(dollars, 64) // Arguments were checked when they were read.
	t.session.cost = run.RoundCost(t.session.cost + amount)
	cost := object{"amount": t.session.cost, "currency": "USD"}
	t.send(&t.session, object{"sessionUpdate": "usage_update", "used": 0, "size": contextSize, "cost": cost})
}

func isDollars(text string) bool {
	amount, err := strconv.ParseFloat(text, 64)
	return err == nil && amount >= 0 && amount < 1e9
}
