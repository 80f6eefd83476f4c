package shellbind

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// tracer follows the text of each sink back to the values.
type tracer struct {
	*binding
	inputs  map[string]string
	visited map[visit]bool
	// pending holds, for each kind of visit, the handovers that it has not reached yet.
	pending map[visit][]*handover
}

// visit is a variable together with what a sink requires of it. The tracer follows each only once.
type visit struct {
	name, requirement  string
	kind               sinkKind
	trusts             trust
	inHandover, stored bool
}

func (b *binding) traceSinks(inputs func() map[string]string) {
	t := tracer{binding: b, visited: map[visit]bool{}, pending: map[visit][]*handover{}}
	if inputs != nil && len(b.sinks) > 0 {
		t.inputs = inputs()
	}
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
		s.constraint = plainWord(s.constraint.where) // The text around a value may start a new command.
	}
	if s.kind == codeSink && (strings.ContainsAny(literal, "$([") || strings.Contains(literal, "let ")) {
		s.kind = arithmeticSink
	}
	t.traceNames(s, literal)
	masks(text, func(id int, _, _ string) {
		v := &t.values[id]
		if v.Kind == Words && s.constraint.requirement == commandName().requirement {
			return
		}
		if !slices.ContainsFunc(v.constraints, func(rule constraint) bool { return rule.requirement == s.constraint.requirement }) {
			v.constraints = append(v.constraints, s.constraint)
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
	if name == tainted || name == shellQuoted || setByShell(name) {
		t.traceHandovers(s)
	}
	key := visit{name, s.constraint.requirement, s.kind, s.trusts, s.horizon == nil, s.stored}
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
		if !s.constraint.allows(value) {
			t.fail(t.templateOffset(s.offset), "the input %q, as the variable $%s, %s", name, name, s.constraint.refusal())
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
// Tainted text in a handover came from an earlier one, so it is traced without a horizon and adds nothing.
func (t tracer) traceHandovers(s sink) {
	if s.horizon == nil || s.onlyIfMentioned && !t.mentionedFiles[s.script] {
		return
	}
	key := visit{requirement: s.constraint.requirement, kind: s.kind, stored: s.stored}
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
			t.traceHandovers(sink{constraint: empty(s.constraint.where), horizon: h.decodesUntil, offset: s.offset})
		}
	}
}

// setByShell reports whether a variable gets text that no assignment in the script shows.
func setByShell(name string) bool {
	return strings.Trim(name, "0123456789@*") == "" || strings.HasPrefix(name, "_awf") ||
		oneOf(name, "BASH_COMMAND BASH_ARGV BASH_ARGV0 BASH_EXECUTION_STRING BASH_ALIASES BASH_CMDS") ||
		oneOf(name, "_ REPLY MAPFILE OPTARG COMPREPLY MATCH match reply argv")
}
