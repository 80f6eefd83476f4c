package workflow

import (
	"math"
	"time"

	"awf/internal/domain"
)

// Delay returns the wait after a failed attempt, counted from 1. chance lies in [0, 1) and places the jitter.
func (r *Retry) Delay(attempt int, chance float64) time.Duration {
	if r.InitialDelay == 0 {
		return 0
	}
	delay := float64(r.InitialDelay)
	switch r.Backoff {
	case Linear:
		delay *= float64(attempt)
	case Exponential:
		delay *= math.Pow(r.Multiplier, float64(attempt-1))
	}
	if r.MaxDelay > 0 {
		delay = min(delay, float64(r.MaxDelay))
	}
	return time.Duration(min(delay, float64(domain.LongestWait)) * (1 + r.Jitter*(2*chance-1)))
}

// Backoff says how the wait between attempts grows.
type Backoff string

// The kinds of back-off.
const (
	Constant    Backoff = "constant"
	Linear      Backoff = "linear"
	Exponential Backoff = "exponential"
)

// Retry repeats a failed state.
type Retry struct {
	MaxAttempts  int
	InitialDelay time.Duration
	// MaxDelay is 0 for no cap.
	MaxDelay   time.Duration
	Backoff    Backoff
	Multiplier float64
	Jitter     float64
	// ExitCodes is empty if any failure is retried.
	ExitCodes []int
	// AttemptTimeout limits each attempt. It is 0 for no limit.
	AttemptTimeout time.Duration
}
