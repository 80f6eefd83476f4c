package shell

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A store is anything that holds text while a script runs: a variable, an argument, a stream or a file.
// A variable's store has the variable's name. These stores stand for what cannot be told apart.
const (
	anyVariable = "?variable"   // what was assigned to a computed name, and so may be in any variable
	environment = "?inputs"     // every declared input
	handled     = "<handled"    // all text that the script has handled
	anyFile     = "<any file"   // what may be in any file, because a program or a computed name was given it
	allFiles    = "<all files"  // what is in some file
	scriptInput = "<step input" // the standard input of the script itself
)

// forever is the end of code that may run at any later time, such as a trap.
const forever = math.MaxInt

// period is when a statement may run, counted in statements.
type period struct{ first, last int }

// flow is a text that the script puts into a store. It may hold masks and references.
type flow struct {
	text string
	when *period
	// words are the text as it was written, and level is the shell that read them.
	words []*syntax.Word
	level int
	// processed is set if a program stands between the text and the store.
	processed bool
	// parsed is set once the text has been read as code, which protects the values in it.
	parsed bool
}

// namesProgram reports whether the author has written the first word of the text, so that the rest are its arguments.
func (f *flow) namesProgram() bool {
	first, _, _ := strings.Cut(strings.TrimSpace(f.text), " ")
	return len(f.words) == 1 && first != "" && carriedText(first) == "" && !strings.Contains(first, "=") && !oneOf(first, prefixes)
}

// sink is a place where text is taken for code. Each value that may arrive there must satisfy its limit.
type sink struct {
	text  string
	limit limit
	kind  sinkKind
	when  *period
	// offset is where its statement stands in the script.
	offset int
}

type sinkKind uint8

const (
	dataSink       sinkKind = iota // nothing in the text leads to further text
	arithmeticSink                 // a name in the text reads that variable
	nameSink                       // the text names a variable, and only its subscript is arithmetic
	shellSink                      // the text is pasted into shell code
	bareShellSink                  // the same outside quotes, where text that printf %q has quoted is safe
	parsedSink                     // the text is all of the code, and has been parsed as far as it is known
	commandSink                    // the text is split into a command line
)

func (w walker) store(name, text string, words ...*syntax.Word) *flow {
	f := &flow{text: text, when: w.when, words: words, level: w.level}
	w.flows[name] = append(w.flows[name], f)
	return f
}

// restrict sets a limit for the values that are in text or may flow into it.
func (w walker) restrict(text string, l limit, kind sinkKind) {
	w.sinks = append(w.sinks, sink{text, l, kind, w.when, w.offset})
}

// copies returns the flows so far that a text is an unchanged copy of, if it is a single reference.
func (w walker) copies(text string) (found []*flow) {
	seen := map[string]bool{}
	for queue := []string{text}; len(queue) > 0 && w.spend(); queue = queue[1:] {
		name, ok := soleReference(queue[0])
		if !ok || seen[name] || isStream(name) {
			continue
		}
		seen[name] = true
		for _, f := range slices.Backward(w.flows[name]) {
			if _, isCopy := soleReference(f.text); isCopy {
				queue = append(queue, f.text)
			} else if w.spend() {
				found = append(found, f)
			}
		}
	}
	return found
}

func isStream(store string) bool { return strings.HasPrefix(store, "<") }

// tracer walks backwards from the sinks to the values.
type tracer struct {
	*binding
	inputs map[string]string
	// visited holds the latest time for which a store has been traced.
	visited map[visit]int
}

type visit struct {
	store, need string
	kind        sinkKind
}

// traceSinks applies the limit of each sink. The latest goes first, as it covers most of what the earlier ones reach.
func (b *binding) traceSinks(inputs func() map[string]string) {
	if len(b.sinks) == 0 {
		return
	}
	t := tracer{binding: b, visited: map[visit]int{}}
	if inputs != nil {
		t.inputs = inputs()
	}
	slices.SortStableFunc(b.sinks, func(x, y sink) int { return cmp.Compare(y.when.last, x.when.last) })
	for _, s := range b.sinks {
		t.traceText(s, s.text, s.when.last)
	}
}

func (t tracer) traceText(s sink, text string, time int) {
	if s.kind == commandSink && strings.Contains(text, unknown) {
		s.kind = dataSink // The text is cut or changed, so any word of it may come first.
	}
	literal := literalText(text)
	if s.kind == nameSink && strings.Contains(literal, "[") {
		s.kind = arithmeticSink
	}
	if _, isCopy := soleReference(text); !isCopy && s.kind == parsedSink {
		s.kind = bareShellSink
	}
	if (s.kind == shellSink || s.kind == bareShellSink) && !consistsOf(literal, plainPunctuation) {
		s.limit, s.kind = plainWord(s.limit.where), shellSink // The text around a value may start a new command.
		if strings.ContainsAny(literal, "$([") || strings.Contains(literal, "let ") {
			t.traceNames(s, literal, time)
		}
	} else if s.kind == arithmeticSink {
		t.traceNames(s, literal, time)
	}
	masks(text, func(id int, _, _ string) {
		if v := &t.values[id]; v.Kind != Words || s.limit.need != commandName().need {
			if !slices.ContainsFunc(v.limits, func(l limit) bool { return l.need == s.limit.need }) {
				v.limits = append(v.limits, s.limit)
			}
			t.traceValue(s, v.Text, time)
		}
	})
	references(text, func(store, _ string) { t.traceStore(s, store, time) })
}

// traceValue follows a value that names a variable, as arithmetic does.
func (t tracer) traceValue(s sink, value string, time int) {
	if s.kind == arithmeticSink {
		t.traceNames(s, value, time)
	}
}

func (t tracer) traceNames(s sink, text string, time int) {
	for _, name := range namesIn(text) {
		t.traceStore(s, name, time)
	}
	if strings.Contains(text, "$") && strings.ContainsAny(text, "0123456789@*") {
		t.traceStore(s, allArguments, time)
	}
}

func (t tracer) traceStore(s sink, store string, time int) {
	key := visit{store, s.limit.need, s.kind}
	if t.visited[key] >= time || t.quoted[store] && s.kind == bareShellSink {
		return
	}
	t.visited[key] = time
	switch {
	case store == environment:
		for _, name := range slices.Sorted(maps.Keys(t.inputs)) {
			t.checkInput(s, name, time)
		}
	case isStream(store) && s.kind == commandSink:
		s.kind = dataSink // Any word of a stream may come first.
	case setByShell(store):
		t.traceStore(s, handled, time)
	case syntax.ValidName(store):
		t.checkInput(s, store, time)
		t.traceStore(s, anyVariable, time)
	}
	for _, f := range slices.Backward(t.flows[store]) {
		if f.when.first > time || f.parsed && s.kind == parsedSink || s.kind == commandSink && f.namesProgram() {
			continue
		}
		next := s
		if f.processed && s.kind == arithmeticSink {
			next.limit = inert("arithmetic, by way of a program's output or a file")
		}
		t.traceText(next, f.text, min(time, f.when.last))
	}
}

func (t tracer) checkInput(s sink, name string, time int) {
	value, declared := t.inputs[name]
	if declared && !s.limit.allows(value) {
		t.fail(t.templateOffset(s.offset), "the input %q, as the variable $%s, %s", name, name, s.limit.refusal())
	}
	t.traceValue(s, value, time)
}

// setByShell reports whether a variable gets text that no assignment in the script shows.
func setByShell(name string) bool {
	return strings.HasPrefix(name, "_awf") ||
		oneOf(name, "_ REPLY MAPFILE OPTARG BASH_COMMAND BASH_ARGV BASH_ARGV0 BASH_EXECUTION_STRING BASH_ALIASES BASH_CMDS COMPREPLY MATCH match reply argv")
}
