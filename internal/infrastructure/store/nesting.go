package store

import (
	"bytes"
	"fmt"

	"awf/internal/domain/run"
)

const (
	// maxNesting is the deepest JSON that encoding/json reads.
	maxNesting = 10_000
	// shownNesting is how many levels are read of a record that is deeper than that and only serves viewers.
	shownNesting = 100
)

// servesViewers reports whether the only JSON of an agent's making in this kind of event is there to be shown.
// Replay reads none of it, so its innermost levels can be left out.
func servesViewers(kind run.EventKind) bool {
	return kind == run.AgentUpdated || kind == run.Asked || kind == run.Answered
}

// checkNesting refuses a line that could be written, but never read again.
func checkNesting(event *run.Event, line []byte) error {
	if len(line) < 2*maxNesting || servesViewers(event.Kind) {
		return nil
	}
	if bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) <= maxNesting {
		return nil
	}
	if bytes.Equal(cutNesting(line, maxNesting), line) {
		return nil
	}
	return fmt.Errorf("a value of %q is nested too deeply; a record holds %d levels", event.Path, maxNesting)
}

// cutNesting returns valid JSON with null in place of each array and object that lies deeper than limit.
func cutNesting(document []byte, limit int) []byte {
	kept := make([]byte, 0, len(document))
	depth, inString, escaped := 0, false, false
	for _, char := range document {
		closes := false
		switch {
		case escaped:
			escaped = false
		case inString:
			escaped, inString = char == '\\', char != '"'
		case char == '"':
			inString = true
		case char == '[' || char == '{':
			depth++
			if depth == limit+1 {
				kept = append(kept, "null"...)
			}
		case char == ']' || char == '}':
			closes = true
		}
		if depth <= limit {
			kept = append(kept, char)
		}
		if closes {
			depth--
		}
	}
	return kept
}
