package nearest

import (
	"fmt"
	"slices"
	"strings"
)

// MaxSuggestions is the number of problems in a file after which no nearest name is looked for.
const MaxSuggestions = 200

// Name returns the candidate that name most likely misspells, or "" if none is close.
func Name(name string, candidates []string) string {
	typed := []rune(strings.ToLower(name))
	best, limit := "", min(len(typed)/3+1, 3)
	for _, candidate := range candidates {
		known := []rune(strings.ToLower(candidate))
		if max(len(typed)-len(known), len(known)-len(typed)) > limit {
			continue
		}
		if d := editDistance(typed, known); d <= limit && d < len(typed) {
			best, limit = candidate, d-1
		}
	}
	return best
}

// Suggest returns `; did you mean "x"?` for the nearest candidate, or else for one that goes on after name with a hyphen, or "".
func Suggest(name string, candidates []string) string {
	near := Name(name, candidates)
	longer := slices.IndexFunc(candidates, func(candidate string) bool { return strings.HasPrefix(candidate, name+"-") })
	if near == "" && longer >= 0 {
		near = candidates[longer]
	}
	if near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			substitution := previous[j]
			if a[i] != b[j] {
				substitution++
			}
			row[j+1] = min(substitution, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
