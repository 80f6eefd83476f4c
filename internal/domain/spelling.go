package domain

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// ParseNumber returns the int or float64 that text spells, or nil. A leading zero does not make a number octal.
func ParseNumber(text string) Value {
	text = strings.TrimSpace(text)
	if integer, err := strconv.Atoi(text); err == nil {
		return integer
	}
	if integer, err := strconv.ParseInt(text, 0, 0); err == nil { // 0x1F, 0o17, 0b11 or 1_000
		return int(integer)
	}
	if float, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(float) && !math.IsInf(float, 0) {
		return float
	}
	return nil
}

// ParseBool returns the boolean that text spells, in any letter case.
func ParseBool(text string) (value, ok bool) {
	text = strings.TrimSpace(text)
	if len(text) > len("false") {
		return false, false
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// Lines returns the lines of text that are not blank, without white space at their ends.
func Lines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	return lines
}

// SplitList returns the items of a list that is written as text. Several lines are one item each, commas and all.
// One line, or a list that has a comma at each of its line breaks, is split at its commas.
func SplitList(text string) []string {
	lines := Lines(text)
	for i := 1; i < len(lines); i++ {
		if !strings.HasSuffix(lines[i-1], ",") && !strings.HasPrefix(lines[i], ",") {
			return lines
		}
	}
	items := strings.Split(text, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	if last := len(items) - 1; items[last] == "" {
		return slices.Delete(items, last, last+1)
	}
	return items
}
