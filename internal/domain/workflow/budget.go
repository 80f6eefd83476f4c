package workflow

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
)

// Budget limits what a run may spend on agents. A field that is zero sets no limit.
type Budget struct {
	// Cost is in US dollars.
	Cost   float64       `json:"cost,omitempty"`
	Tokens int           `json:"tokens,omitempty"`
	Time   time.Duration `json:"time,omitempty"`
}

// SetAll sets the limits that a text such as "cost=20" or "tokens=2000000,time=8h" names.
func (b *Budget) SetAll(text string) error {
	for limit := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(limit, "=")
		if err := b.Set(strings.TrimSpace(name), value); err != nil {
			return err
		}
	}
	return nil
}

// Set sets the limit with this name from its text.
func (b *Budget) Set(name, text string) error {
	text = strings.TrimSpace(text)
	switch name {
	case "cost":
		cost, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || cost <= 0 || math.IsNaN(cost) || math.IsInf(cost, 0) {
			return fmt.Errorf("cost takes a number of dollars above 0, such as 20 or 0.50, and not %q", text)
		}
		b.Cost = cost
	case "tokens":
		tokens, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
		if err != nil || tokens <= 0 {
			return fmt.Errorf("tokens takes a whole number above 0, such as 2000000, and not %q", text)
		}
		b.Tokens = tokens
	case "time":
		limit, err := domain.ParseDuration(text, time.Second)
		if err != nil || limit == 0 {
			return fmt.Errorf("time takes a duration above 0, such as 90m or 8h, and not %q", text)
		}
		b.Time = limit
	default:
		return fmt.Errorf("there is no limit %q; write cost=20, tokens=2000000 or time=8h", name)
	}
	return nil
}

// Or returns b, with the limits of other where b has none.
func (b Budget) Or(other Budget) Budget {
	return Budget{Cost: cmp.Or(b.Cost, other.Cost), Tokens: cmp.Or(b.Tokens, other.Tokens), Time: cmp.Or(b.Time, other.Time)}
}

// Tighten returns the lower of each limit.
func (b Budget) Tighten(other Budget) Budget {
	b, other = b.Or(other), other.Or(b)
	return Budget{Cost: min(b.Cost, other.Cost), Tokens: min(b.Tokens, other.Tokens), Time: min(b.Time, other.Time)}
}
