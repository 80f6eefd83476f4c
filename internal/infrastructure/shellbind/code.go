package shellbind

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxDepth is how deep shells may nest. Deeper code is not parsed, and its values must be plain words.
const maxDepth = 8

// runProgram follows the code that an interpreter is given: in its arguments, in a file or on its input.
func (w walker) runProgram(p program, args []*syntax.Word) {
	if p.shell { // Its code may read the other arguments, and hands over what it holds by itself.
		isCode := func(word *syntax.Word) bool { return slices.Contains(p.words, word) }
		w.handOverArguments(slices.DeleteFunc(slices.Clone(args), isCode), p.file)
	} else {
		defer w.handOverArguments(args, p.file)
	}
	if w.fillsInCode(p, args) {
		w.restrict(reference(tainted), p.strictestConstraint(), codeSink)
	}
	if p.name == "trap" {
		w = w.deferred()
	}
	switch input := w.document; {
	case p.file != nil:
		w.runFile(p.file, p.strictestConstraint(), !p.shell)
	case len(p.words) > 0 && p.shell:
		w.run(p, w.text(p.words...), w.level)
	case len(p.words) > 0:
		for _, word := range p.words {
			w.run(p, w.text(word), w.level)
		}
	case input != nil && input.text != "" && p.name != "jq":
		code := input.text
		if p.shell && input.level == w.level {
			input.text = "" // Like code in an argument, it hands over what it holds by itself.
		}
		w.document = nil
		w.run(p, code, input.level)
	case !oneOf(p.name, "jq sed awk"):
		w.restrict(reference(tainted), p.strictestConstraint(), codeSink)
	}
}

// fillsInCode reports whether xargs or find puts text of its own into the code of p.
func (w walker) fillsInCode(p program, args []*syntax.Word) bool {
	texts := w.withValues(args...)
	if !slices.Contains(texts, "xargs") {
		return texts[0] == "find" && strings.Contains(w.text(p.words...), "{}")
	}
	return len(p.words) == 0 && p.file == nil || slices.ContainsFunc(texts, func(text string) bool {
		return strings.HasPrefix(text, "-I") || text == "-i" || strings.HasPrefix(text, "--replace")
	})
}

// runFile records that a file is run as code, which may hold anything that was handed over.
// With onlyIfMentioned, that applies only if the script also names the file elsewhere, and so may have written it.
func (w walker) runFile(file *syntax.Word, rule constraint, onlyIfMentioned bool) {
	name := w.withValues(file)[0]
	_, isProcess := file.Parts[0].(*syntax.ProcSubst)
	isStream := isProcess || strings.HasPrefix(name, "/dev/") || strings.HasPrefix(name, "/proc/")
	w.addSink(sink{
		text: reference(tainted), constraint: rule, kind: codeSink,
		script: w.fileName(file), onlyIfMentioned: onlyIfMentioned && !isStream,
	})
}

// run follows code that the shell of the given level has put together for p.
func (w walker) run(p program, code string, level int) {
	w.depth++
	if w.depth > maxDepth {
		w.restrict(code+reference(tainted), plainWord("shell text that is nested too deep"), codeSink)
		return
	}
	name, isCopy := soleReference(code)
	switch {
	case !p.shell:
		p.constraints(code, func(dynamic string, rule constraint) { w.restrict(dynamic, rule, dataSink) })
	case isCopy:
		w.runVariable(p, name)
	default:
		if p.name == "eval" && isComputed(strings.ReplaceAll(code, altered, "")) {
			w.assign(anyVariable, reference(tainted)) // The computed part may be a read.
		}
		w.runShell(p, code, level)
	}
}

// runVariable reads shell code that is held in a variable, as in c="ls '{{.x}}'"; eval "$c".
func (w walker) runVariable(p program, name string) {
	p.local = false // The variable may be used elsewhere too, so its values are quoted in place.
	for _, a := range w.assignments[name] {
		if !a.parsed && len(a.words) == 1 && !strings.HasPrefix(a.text, maskStart) && !strings.HasPrefix(a.text, referenceStart) {
			a.parsed = true
			w.deferred().run(p, a.text, a.level)
		}
	}
	w.addSink(sink{text: reference(name), constraint: p.strictestConstraint(), kind: codeSink, trusts: trustParsed})
}

// runShell reads code for an inner shell. What the outer shell expands into it cannot be quoted, and so is restricted.
func (w walker) runShell(p program, code string, level int) {
	trusts := trustQuoted
	references(code, func(name, before string) {
		if level > 0 || oneOf(p.name, "sh dash") || strings.ContainsAny(before, "'\"\\`#<(") {
			trusts = trustNothing // The quoting of printf %q holds only outside quotes, for one shell that knows $'…'.
		}
		w.addSink(sink{text: reference(name), constraint: plain("code for " + p.name), kind: codeSink, trusts: trusts})
	})
	w.level, w.backquotes = level+1, 0
	w.seesVariables, w.export = w.seesVariables && p.local, w.export || !p.sameShell
	w.read(code)
}

// keepOneWord restricts what an outer shell expands into text where a space would start a command.
func (w walker) keepOneWord(text string) {
	references(text, func(name, _ string) {
		w.addSink(sink{text: reference(name), constraint: plainWord("shell code"), kind: codeSink, trusts: trustQuoted})
	})
}
