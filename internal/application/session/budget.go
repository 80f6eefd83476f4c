package session

import (
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// takeBudget reads the --budget of /resume, and returns the other words. The limits after it have the form of inputs,
// so it takes them out of those.
func takeBudget(words []string, inputs domain.Values, budget *workflow.Budget) ([]string, error) {
	var others, limits []string
	for _, word := range words {
		if limit, joined := strings.CutPrefix(word, "--budget="); joined {
			limits = append(limits, limit)
		} else if word != "--budget" {
			others = append(others, word)
		}
	}
	if slices.Contains(words, "--budget") {
		for _, name := range []string{"cost", "tokens", "time"} {
			if value, given := inputs[name]; given {
				limits = append(limits, name+"="+domain.Format(value))
				delete(inputs, name)
			}
		}
		if len(limits) == 0 {
			return nil, domain.Errorf(domain.BadUsage, "--budget takes a limit such as cost=40, tokens=2000000 or time=8h")
		}
	}
	for _, limit := range limits {
		if err := budget.SetAll(limit); err != nil {
			return nil, domain.Errorf(domain.BadUsage, "--budget: %v", err)
		}
	}
	return others, nil
}
