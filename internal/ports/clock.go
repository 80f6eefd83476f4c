package ports

import (
	"context"
	"time"
)

// Clock tells the time of day, and waits for one. Every wait of the engine goes through it.
// A time limit is no wait: Shell.WithTimeout measures those.
type Clock interface {
	Now() time.Time
	// SleepUntil returns once the time of day has reached deadline, also if the machine slept meanwhile.
	// If ctx ends first, it returns the cause.
	SleepUntil(ctx context.Context, deadline time.Time) error
}
