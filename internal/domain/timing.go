package domain

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// longestWait keeps sums of seconds and powers of delays inside time.Duration.
const longestWait = 100 * 365 * 24 * time.Hour

// ParseDuration reads a Go duration, or a bare number of the given unit.
func ParseDuration(text string, unit time.Duration) (time.Duration, error) {
	text = strings.TrimSpace(text)
	duration, err := time.ParseDuration(text)
	if number, notBare := strconv.ParseFloat(text, 64); notBare == nil && !math.IsNaN(number) {
		duration, err = time.Duration(min(number*float64(unit), float64(longestWait))), nil
	}
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 30, 500ms or 1m30s", text)
	}
	return duration, nil
}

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
	return time.Duration(min(delay, float64(longestWait)) * (1 + r.Jitter*(2*chance-1)))
}

// FormatDuration rounds a duration for people: 12ms, 1.5s, 2m3s.
func FormatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}
