package run

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Usage is what agents have spent.
type Usage struct {
	Tokens Tokens `json:"tokens,omitzero"`
	// Cost is the sum, in US dollars, of what the agents reported.
	Cost float64 `json:"cost,omitempty"`
	// CostMissing is set if a turn reported no cost, so that the true cost may be higher.
	CostMissing bool `json:"cost_missing,omitempty"`
}

// Turn is one prompt to an agent. TurnStarted sets the first three fields, and TurnSpent and TurnEnded all but the prompts.
type Turn struct {
	Provider string `json:"provider" secret:"keep"`
	System   string `json:"system,omitempty"`
	Prompt   string `json:"prompt,omitempty"`
	Usage    Usage  `json:"usage,omitzero"`
	// Unpriced is set if the agent finished the turn without naming a cost, which shows that it reports none.
	Unpriced bool `json:"unpriced,omitempty"`
	// SessionCost is the agent's running total for Session, from which the cost of its next turn is counted.
	Session     *AgentSession `json:"session,omitempty"`
	SessionCost float64       `json:"session_cost,omitempty"`
}

// Total returns the tokens of input and output together.
func (t Tokens) Total() int { return t.Input + t.Output }

// Plus returns the sum of two counts.
func (t Tokens) Plus(other Tokens) Tokens {
	return Tokens{Input: t.Input + other.Input, Output: t.Output + other.Output, Estimated: t.Estimated || other.Estimated}
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	u.Tokens = u.Tokens.Plus(other.Tokens)
	u.Cost = RoundCost(u.Cost + other.Cost)
	u.CostMissing = u.CostMissing || other.CostMissing
	return u
}

// RoundCost rounds to a billionth of a dollar, so that ten times 0.10 reaches a budget of 1.
func RoundCost(dollars float64) float64 { return math.Round(dollars*1e9) / 1e9 }

// String returns a text such as "52,000 tokens, at least $1.20". It is empty if no agent has been prompted.
func (u Usage) String() string {
	if u.Tokens.Total() == 0 {
		return u.DescribeCost()
	}
	return strings.TrimSuffix(u.Tokens.String()+", "+u.DescribeCost(), ", ")
}

// DescribeCost returns "$1.20", "at least $1.20" or "cost unknown". It is empty if nothing was spent.
func (u Usage) DescribeCost() string {
	switch {
	case u.Cost > 0 && u.CostMissing:
		return "at least " + Dollars(u.Cost)
	case u.Cost > 0:
		return Dollars(u.Cost)
	case u.CostMissing:
		return "cost unknown"
	}
	return ""
}

// String returns "52,000 tokens", after "about" if any were estimated.
func (t Tokens) String() string {
	if t.Total() == 1 {
		return t.Number() + " token"
	}
	return t.Number() + " tokens"
}

// Number is String without the noun.
func (t Tokens) Number() string {
	text := strconv.Itoa(t.Total())
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	if t.Estimated {
		return "about " + text
	}
	return text
}

// Dollars formats an amount in cents. One below a cent keeps two digits, so that it never shows as zero.
func Dollars(amount float64) string {
	if amount <= 0 || amount >= 0.01 {
		return fmt.Sprintf("$%.2f", amount)
	}
	return strings.TrimRight(fmt.Sprintf("$%.*f", 1-int(math.Floor(math.Log10(amount))), amount), "0")
}

// UsageReport is a Usage as commands print it in JSON.
type UsageReport Usage

// MarshalJSON implements json.Marshaler. A cost of which nothing is known is null.
func (u UsageReport) MarshalJSON() ([]byte, error) {
	cost := &u.Cost
	if u.Cost == 0 && u.CostMissing {
		cost = nil
	}
	return json.Marshal(struct {
		Tokens       int      `json:"tokens"`
		Estimated    bool     `json:"tokens_estimated,omitempty"`
		Cost         *float64 `json:"cost"`
		CostComplete bool     `json:"cost_complete"`
	}{u.Tokens.Total(), u.Tokens.Estimated, cost, !u.CostMissing})
}

// BudgetStop says how to get past the budget at which a run has parked.
type BudgetStop struct {
	// Workflow is the Ref of the called workflow whose budget it is, or "" for the run's own.
	Workflow string `json:"workflow,omitempty" secret:"keep"`
	// Raise is a value for --budget with which the run can go on, such as "cost=40".
	Raise string `json:"raise" secret:"keep"`
}
