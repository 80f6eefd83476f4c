package shellbind

import (
	"maps"
	"math"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These names stand for what cannot be told apart. No variable has such a name.
const (
	// suspect is text whose origin is not followed. It may hold anything that the script has handed over so far.
	suspect = "?suspect"
	// shellQuoted is suspect text that printf %q has quoted.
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

// handover is a text that the script gives to a command, a function or a redirection. It may come back as suspect text.
type handover struct {
	text string
	// script is the file that was run with the text, which is not suspected of holding its own arguments.
	script string
	// decodesUntil is the horizon of a command that turns plain text into any text, as base64 -d does.
	decodesUntil *int
	position     int
}

// sink is a place that evaluates text. Each value that the text may hold must satisfy its limit.
type sink struct {
	text  string
	limit limit
	kind  sinkKind
	// trusts names the assignments that are safe here, if the text is an exact copy of them.
	trusts trust
	// script is the file that is run here. With ifNamed, it is only suspect if the script also names it elsewhere.
	script  string
	ifNamed bool
	horizon *int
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
		return len(a.words) == 1 && first != "" && carriedText(first) == "" && !strings.Contains(first, "=") && !oneOf(first, prefixes)
	}
	return t == trustParsed && a.parsed
}

// horizon returns how many handovers may have happened when the current statement runs.
func (w walker) horizon() *int {
	if w.until != nil {
		return w.until
	}
	count := len(w.handovers)
	return &count
}

func endOfScript() *int {
	count := math.MaxInt
	return &count
}

func (w walker) hand(text string) *handover {
	h := &handover{text: text, position: len(w.handovers)}
	w.handovers = append(w.handovers, h)
	return h
}

func (w walker) addSink(s sink) {
	s.horizon, s.offset = w.horizon(), w.offset
	w.sinks = append(w.sinks, s)
}

// restrict sets a limit for the values that text may hold.
func (w walker) restrict(text string, l limit, kind sinkKind) {
	w.addSink(sink{text: text, limit: l, kind: kind})
}

// tracer follows the text of each sink back to the values.
type tracer struct {
	*binding
	inputs  map[string]string
	visited map[visit]bool
	// pending holds, for each kind of visit, the handovers that it has not reached yet.
	pending map[visit][]*handover
}

// visit is a variable and what is asked of it. Each is made once.
type visit struct {
	name, need         string
	kind               sinkKind
	trusts             trust
	inHandover, stored bool
}

func (b *binding) traceSinks(inputs map[string]string) {
	t := tracer{b, inputs, map[visit]bool{}, map[visit][]*handover{}}
	for _, s := range b.sinks {
		t.traceText(s, s.text)
	}
}

func (t tracer) traceText(s sink, text string) {
	literal := literalText(text)
	if _, isCopy := soleReference(text); !isCopy {
		s.trusts = trustNothing
	}
	if s.kind == codeSink && !consistsOf(literal, plainPunctuation) {
		s.limit = plainWord(s.limit.where) // The text around a value may start a new command.
	}
	if s.kind == codeSink && (strings.ContainsAny(literal, "$([") || strings.Contains(literal, "let ")) {
		s.kind = arithmeticSink
	}
	t.traceNames(s, literal)
	masks(text, func(id int, _, _ string) {
		v := &t.values[id]
		if v.Kind == Words && s.limit.need == commandName().need {
			return
		}
		if !slices.ContainsFunc(v.limits, func(l limit) bool { return l.need == s.limit.need }) {
			v.limits = append(v.limits, s.limit)
		}
		t.traceNames(s, v.Text)
	})
	references(text, func(name, _ string) { t.traceVariable(s, name) })
}

// traceNames follows the variables that arithmetic finds in text.
func (t tracer) traceNames(s sink, text string) {
	if s.kind != arithmeticSink {
		return
	}
	if s.stored { // A name is read when the text is used, which may be long after it was assigned.
		s.horizon = endOfScript()
	}
	for _, name := range namesIn(text) {
		if syntax.ValidName(name) {
			t.traceVariable(s, name)
		}
	}
	if strings.Contains(text, "$") {
		t.traceHandovers(s) // It may be an argument or a command's output.
	}
}

func (t tracer) traceVariable(s sink, name string) {
	if name == "" || name == shellQuoted && s.trusts == trustQuoted {
		return
	}
	if name == suspect || name == shellQuoted || setByShell(name) {
		t.traceHandovers(s)
	}
	key := visit{name, s.limit.need, s.kind, s.trusts, s.horizon == nil, s.stored}
	if t.visited[key] {
		return
	}
	t.visited[key] = true
	if name == allVariables {
		for _, other := range slices.Concat(slices.Sorted(maps.Keys(t.inputs)), slices.Sorted(maps.Keys(t.assignments))) {
			t.traceVariable(s, other)
		}
	}
	if value, declared := t.inputs[name]; declared {
		if !s.limit.allows(value) {
			t.fail(t.templateOffset(s.offset), "the input %q, as the variable $%s, %s", name, name, s.limit.refusal())
		}
		t.traceNames(s, value)
	}
	if syntax.ValidName(name) {
		t.traceVariable(s, anyVariable)
	}
	s.stored = true
	for _, a := range t.assignments[name] {
		if s.horizon != nil {
			s.horizon = a.horizon
		}
		if !s.trusts.covers(a) {
			t.traceText(s, a.text)
		}
	}
}

// traceHandovers applies a sink to all that was handed over before its horizon.
// Suspect text in a handover came from an earlier one, so it is traced without a horizon and adds nothing.
func (t tracer) traceHandovers(s sink) {
	if s.horizon == nil || s.ifNamed && !t.named[s.script] {
		return
	}
	key := visit{need: s.limit.need, kind: s.kind, stored: s.stored}
	pending, started := t.pending[key]
	if !started {
		pending = slices.Clone(t.handovers)
	}
	var due []*handover
	t.pending[key] = slices.DeleteFunc(pending, func(h *handover) bool {
		isDue := h.position < *s.horizon && (h.script == "" || h.script != s.script)
		if isDue {
			due = append(due, h)
		}
		return isDue
	})
	s.horizon, s.trusts = nil, trustNothing
	for _, h := range due {
		t.traceText(s, h.text)
		if h.decodesUntil != nil {
			t.traceHandovers(sink{limit: empty(s.limit.where), horizon: h.decodesUntil, offset: s.offset})
		}
	}
}

// setByShell reports whether a variable gets text that no assignment in the script shows.
func setByShell(name string) bool {
	return strings.Trim(name, "0123456789@*") == "" || strings.HasPrefix(name, "_awf") ||
		oneOf(name, "_ REPLY MAPFILE OPTARG BASH_COMMAND BASH_ARGV BASH_ARGV0 BASH_EXECUTION_STRING BASH_ALIASES BASH_CMDS COMPREPLY MATCH match reply argv")
}
