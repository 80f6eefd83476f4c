package workflow

import (
	"time"

	"awf/internal/domain"
)

// checkRetryTime warns of a timeout that leaves no time for a retry. The timeout spans all attempts and the delays between them.
func (c *checker) checkRetryTime(state *State) {
	retry := state.Retry
	if retry == nil || retry.MaxAttempts < 2 || !state.Timeout.IsSet() {
		return
	}
	timeout, err := domain.ParseDuration(state.Timeout.Source, time.Second)
	if err != nil || timeout == 0 { // Only the run knows the value of a template.
		return
	}
	const noJitter = 0.5
	delay := retry.Delay(1, noJitter)
	var idle time.Duration
	if agent, isAgent := state.Action.(*Agent); isAgent && agent.IdleTimeout != nil && retry.AttemptTimeout == 0 {
		idle = *agent.IdleTimeout
	}
	const lead = "timeout (%s) spans all attempts, and leaves no time for a retry after "
	switch {
	case delay >= timeout:
		c.problems.Warnf(state.Timeout.Pos, lead+"the first delay (%s)", timeout, delay)
	case retry.AttemptTimeout+delay >= timeout:
		c.problems.Warnf(state.Timeout.Pos, lead+"attempt_timeout (%s)", timeout, retry.AttemptTimeout)
	case idle+delay >= timeout:
		c.problems.Warnf(state.Timeout.Pos, lead+"idle_timeout (%s)", timeout, idle)
	}
}
