package run

import (
	"time"

	"awf/internal/domain/workflow"
)

// CallClock measures how long each unfinished call of a workflow has run, over all attempts and executions.
type CallClock struct {
	// earlier holds the time of a call's ended stretches, and since the start of its current one. Both are by visit.
	earlier map[Path]time.Duration
	since   map[Path]time.Time
	latest  time.Time
}

// Apply adds the run's next event.
func (c *CallClock) Apply(event Event) {
	switch {
	case event.Kind == RunResumed:
		for call, start := range c.since {
			c.earlier[call] += c.latest.Sub(start)
		}
		clear(c.since)
	case event.Kind == StepStarted && event.Step.Type == workflow.CallType:
		if c.since == nil {
			c.earlier, c.since = map[Path]time.Duration{}, map[Path]time.Time{}
		}
		c.since[event.Path.Visit()] = event.Time
	case event.Kind == StepFinished && len(c.since) > 0 && event.Path == event.Path.Owner():
		call := event.Path.Visit()
		if _, isCall := c.since[call]; isCall && event.Result.Status != Completed {
			c.earlier[call] = c.Elapsed(call, event.Time)
		} else {
			delete(c.earlier, call)
		}
		delete(c.since, call)
	}
	c.latest = event.Time
}

// Elapsed returns how long a call that is running has run.
func (c *CallClock) Elapsed(call Path, now time.Time) time.Duration {
	return c.earlier[call] + now.Sub(c.since[call])
}
