package store

import (
	"bytes"

	"awf/internal/domain/run"
)

const (
	// maxNesting is the deepest JSON that encoding/json reads.
	maxNesting = 10_000
	// shownNesting is how many levels are read of a record that is deeper than that and only serves viewers.
	shownNesting = 100
)

// servesViewers reports whether an agent's JSON in this kind of event is only there to be shown.
// Replay does not read it, so its innermost levels can be left out.
func servesViewers(kind run.EventKind) bool {
	return kind == run.AgentUpdated || kind == run.Asked || kind == run.Answered
}

// nestsTooDeeply reports whether a JSON document has more levels than encoding/json reads.
func nestsTooDeeply(document []byte) bool {
	brackets := bytes.Count(document, []byte("[")) + bytes.Count(document, []byte("{"))
	return brackets > maxNesting && !bytes.Equal(cutNesting(document, maxNesting), document)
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
