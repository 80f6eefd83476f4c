package workflowfile

import (
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
)

// Text that is pasted from a chat or a web page brings characters that YAML refuses, and that are hard to see.

const (
	fenceCause        = "this line is a Markdown code fence; remove it, and the one at the other end"
	tabCause          = "this line is indented with a tab; YAML needs spaces"
	unicodeSpaceCause = "this line has a no-break space, or another that only looks like a space, where YAML needs a plain space"
)

// unicodeSpace matches a line on which a Unicode space indents, or follows a list's dash or a key's colon.
var unicodeSpace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^ *(?:- +)*(?:-|[\w.-]+:)?[\x{a0}\x{2000}-\x{200b}\x{202f}\x{205f}\x{3000}]`)
})

// pastedCause returns the position and the cause of a syntax error, if a pasted character explains it.
// The parser noticed the error on the line last, in something that began on the line first.
func (doc *document) pastedCause(first, last int) (domain.Position, string) {
	at := func(line int) domain.Position { return domain.Position{File: doc.Path, Line: line, Column: 1} }
	for i, line := range strings.Split(doc.Text, "\n") {
		switch number := i + 1; {
		case strings.HasPrefix(line, "```"):
			return at(number), fenceCause
		case number == last && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return at(number), tabCause
		case number >= first-1 && number <= last && unicodeSpace().MatchString(line):
			return at(number), unicodeSpaceCause
		}
	}
	return domain.Position{}, ""
}

// checkUnicodeSpace reports a line that is YAML only because a Unicode space was taken for part of a word.
func (d *decoder) checkUnicodeSpace(n *yaml.Node, doc *document) {
	isASCII := !strings.ContainsFunc(n.Value, func(r rune) bool { return r >= 0xa0 })
	if n.Kind != yaml.ScalarNode || n.Style != 0 || isASCII {
		return
	}
	if unicodeSpace().MatchString(n.Value) && unicodeSpace().MatchString(doc.line(n.Line)) {
		d.problems.NewErrorf(d.position(n), "invalid YAML: %s", unicodeSpaceCause)
	}
}
