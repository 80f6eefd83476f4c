package shellbind

import (
	"math"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These pseudo-variables stand for text whose exact source is not known. No shell variable has such a name.
const (
	// tainted is text whose origin is not followed. It may hold anything that the script has handed over so far.
	tainted = "?suspect"
	// shellQuoted is tainted text that printf %q has quoted.
	shellQuoted = "?quoted"
	// allVariables is what any variable or declared input holds.
	allVariables = "?all"
	// anyVariable is what was assigned to a computed name, and so may be in each variable.
	anyVariable = "?any"
)

// assignment is a text that the script gives to a variable.
type assignment struct {
	text string
	// words are the text as it was written, and level is the shell that read them.
	words []*syntax.Word
	level int
	// horizon is how many handovers may have happened by then.
	horizon *int
	// parsed is set once the text has been read as code, which protects the values in it.
	parsed bool
}

// handover is a text that the script gives to a command, a function or a redirection. It may come back as tainted text.
type handover struct {
	text string
	// script is the file that was run with the text, which its own arguments do not taint.
	script string
	// decodesUntil is the horizon of a command that turns plain text into any text, as base64 -d does.
	decodesUntil *int
	position     int
}

// sink is a place that evaluates text. Each value that the text may hold must satisfy its constraint.
type sink struct {
	text       string
	constraint constraint
	kind       sinkKind
	// trusts names the assignments that are safe here, if the text is an exact copy of them.
	trusts trust
	// script is the file that is run here. With onlyIfMentioned, it is only tainted if the script also names it elsewhere.
	script          string
	onlyIfMentioned bool
	horizon         *int
	// stored is set once tracing has passed through an assignment.
	stored bool
	// offset is where its statement stands in the script.
	offset int
}

type sinkKind uint8

const (
	dataSink       sinkKind = iota // names in the text mean nothing
	codeSink                       // names read variables where there is an expansion or a subscript
	arithmeticSink                 // every name reads a variable
)

// trust names the kind of assignment whose text a sink can take unchecked.
type trust uint8

const (
	trustNothing trust = iota
	trustQuoted        // what printf %q made
	trustParsed        // what has been read as code
	trustProgram       // a command line whose program the author wrote
)

func (t trust) covers(a *assignment) bool {
	if t == trustProgram {
		first, _, _ := strings.Cut(strings.TrimSpace(a.text), " ")
		return len(a.words) == 1 && first != "" && isLiteral(first) && !strings.Contains(first, "=") && !oneOf(first, prefixes)
	}
	return t == trustParsed && a.parsed
}

// horizon returns how many handovers may have happened when the current statement runs. Later ones cannot taint it.
// It is a pointer because the count for a pipeline is known only when the walk reaches its end.
func (w walker) horizon() *int {
	if w.fixedHorizon != nil {
		return w.fixedHorizon
	}
	count := len(w.handovers)
	return &count
}

func endOfScript() *int {
	count := math.MaxInt
	return &count
}

func (w walker) handOver(text string) *handover {
	h := &handover{text: text, position: len(w.handovers)}
	w.handovers = append(w.handovers, h)
	return h
}

func (w walker) addSink(s sink) {
	s.horizon, s.offset = w.horizon(), w.offset
	w.sinks = append(w.sinks, s)
}

// restrict sets a constraint for the values that text may hold.
func (w walker) restrict(text string, rule constraint, kind sinkKind) {
	w.addSink(sink{text: text, constraint: rule, kind: kind})
}
