package shellbind

import (
	"cmp"
	"strings"
)

// Kind says how a Piece is meant.
type Kind uint8

// The kinds of Piece.
const (
	// Code is the author's own text.
	Code Kind = iota
	// Data is a value.
	Data
	// Word is a value that is exactly one word, even if empty.
	Word
	// Words is a value to be split into words.
	Words
	// Path is a directory that awf chose. It needs quoting, but no constraint applies to it.
	Path
)

// Piece is a part of an interpolated text.
type Piece struct {
	Text string
	// Prose is how the piece is written outside a command, if that differs.
	Prose string
	// List holds the items if the value is a list.
	List []string
	// Offset is where the piece stands in its template.
	Offset int32
	Kind   Kind
}

func (p Piece) String() string { return cmp.Or(p.Prose, p.Text) }

// Join returns the pieces as plain text.
func Join(pieces []Piece) string {
	texts := make([]string, len(pieces))
	for i, piece := range pieces {
		texts[i] = piece.String()
	}
	return strings.Join(texts, "")
}
