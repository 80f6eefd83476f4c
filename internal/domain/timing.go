package domain

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// LongestWait keeps sums of seconds and powers of delays inside time.Duration.
const LongestWait = 100 * 365 * 24 * time.Hour

// ParseDuration reads a Go duration, or a bare number of the given unit.
func ParseDuration(text string, unit time.Duration) (time.Duration, error) {
	text = strings.TrimSpace(text)
	duration, err := time.ParseDuration(text)
	if number, numberErr := strconv.ParseFloat(text, 64); numberErr == nil && !math.IsNaN(number) {
		duration, err = time.Duration(min(number*float64(unit), float64(LongestWait))), nil
	}
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 30, 500ms or 1m30s", text)
	}
	return duration, nil
}
