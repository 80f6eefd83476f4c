package process

import (
	"context"
	"time"
)

// clockCheck is how often a long wait reads the time of day. Go's timers stand still while the machine sleeps.
const clockCheck = 15 * time.Second

// WallClock is the system's time of day. It implements ports.Clock.
type WallClock struct{}

// Now returns the time without its monotonic reading, so that comparisons count the machine's sleep.
func (WallClock) Now() time.Time { return time.Now().Round(0) }

// SleepUntil implements ports.Clock.
func (c WallClock) SleepUntil(ctx context.Context, deadline time.Time) error {
	for {
		left := deadline.Sub(c.Now())
		if left <= 0 {
			return nil
		}
		select {
		case <-time.After(min(left, clockCheck)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
