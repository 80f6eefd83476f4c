package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxDepth is how deep shells and function calls may nest before they are no longer followed one by one.
	maxDepth = 8
	// workPerByte bounds how much is followed, so that the time stays in step with the script's size.
	workPerByte = 50
	// workPerCall is what following a call costs besides the size of its code.
	workPerCall = 200
)

// spend takes a unit of work, and reports whether there was one left.
func (b *binding) spend() bool {
	b.work--
	return b.work > 0
}

// function is a definition, with the walker that met it.
type function struct {
	walker
	declaration *syntax.FuncDecl
	// called is set once its body has been walked, and done once no further walk can add to that.
	called, done bool
}

func (w walker) define(declaration *syntax.FuncDecl) {
	name := ""
	if declaration.Name != nil {
		name = declaration.Name.Value
	}
	if !w.defined[declaration] {
		w.defined[declaration] = true
		f := &function{walker: w, declaration: declaration}
		w.functions[name] = append(w.functions[name], f)
		w.definitions = append(w.definitions, f)
	}
}

// callFunction walks a function's body as part of the call, with the call's arguments and streams.
func (w walker) callFunction(name string, args []*syntax.Word) {
	call := w.surroundings
	call.arguments, call.depth = "$"+w.newStream(), w.depth+1
	w.shifted[call.arguments] = slices.ContainsFunc(args, func(arg *syntax.Word) bool { return !w.isOneWord(arg) })
	for _, f := range w.functions[name] {
		w.work -= workPerCall + int(f.declaration.End().Offset()-f.declaration.Pos().Offset())
		if call.depth > maxDepth || !w.spend() {
			w.skipped[name] = true
			w.store(w.stdout, reference(handled))
			return
		}
		f.called = true
		body := f.walker
		body.surroundings = call
		caller := w
		caller.arguments = call.arguments
		caller.setArguments(w.resolved(args))
		body.statement(f.declaration.Body)
	}
}

// resolved returns words whose $1 and $@ keep their meaning when they are read inside a function.
func (w walker) resolved(words []*syntax.Word) []*syntax.Word {
	result := make([]*syntax.Word, len(words))
	for i, word := range words {
		result[i] = wordOf(w.text(word) + w.globbed(word))
	}
	return result
}

// walkOtherFunctions walks the functions that no call led to. One that may have a call that was not followed
// is taken to run at any time, with any text.
func (b *binding) walkOtherFunctions() {
	for again := true; again; {
		again = false
		for _, f := range b.definitions {
			name := f.declaration.Name
			hidden := name == nil || b.skipped[name.Value] || name.Value == "command_not_found_handle" || b.computedCalls && b.mentioned[name.Value]
			if f.done || f.called && !hidden {
				continue
			}
			f.called, f.done, again = true, hidden, true
			body := f.deferred()
			body.arguments, body.depth = "$"+b.newStream(), 0
			if hidden {
				body.stdin, body.stdout, body.document = handled, handled, nil
				body.store(body.arguments+"@", reference(handled))
				b.shifted[body.arguments] = true
			}
			body.statement(f.declaration.Body)
		}
	}
}

// runProgram follows the code that an interpreter is given: in its arguments, in a file or on its input.
func (w walker) runProgram(p program, args []*syntax.Word) {
	code, all := w.text(p.words...), w.spell(args...)
	if slices.Contains(all, "xargs") && (len(p.words) == 0 && p.file == nil || slices.ContainsFunc(all, isReplaceOption)) {
		w.restrict(reference(w.stdin), p.anywhere(), shellSink)
	} else if all[0] == "find" && strings.Contains(code, "{}") {
		w.restrict(reference(allFiles)+w.text(args[1]), p.anywhere(), shellSink)
	}
	if p.name == "trap" {
		w = w.deferred()
	} else if p.shell && !p.same {
		operands := ""
		for _, arg := range args {
			if !slices.Contains(p.words, arg) {
				operands += carriedText(w.text(arg)) + w.globbed(arg)
			}
		}
		if slices.Contains(all, "xargs") {
			operands += reference(w.stdin)
		}
		w.arguments = "$" + w.newStream()
		w.shifted[w.arguments] = true
		w.store(w.arguments+"@", operands+unknown)
		w.store(allArguments, operands)
	}
	switch document := w.document; {
	case p.file != nil:
		w.restrict(w.writtenText(p.file), p.anywhere(), shellSink)
	case len(p.words) > 0 && p.shell:
		w.run(p, code, w.level)
	case len(p.words) > 0:
		for _, word := range p.words {
			w.run(p, w.text(word), w.level)
		}
	case document != nil && p.name != "jq":
		w.document, w.stdin = nil, scriptInput
		w.run(p, document.text, document.level)
	case !oneOf(p.name, "jq sed awk"):
		w.restrict(reference(w.stdin), p.anywhere(), shellSink)
	}
}

func isReplaceOption(text string) bool {
	return strings.HasPrefix(text, "-I") || text == "-i" || strings.HasPrefix(text, "--replace")
}

// run follows code that the shell of the given level has put together for p.
func (w walker) run(p program, code string, level int) {
	w.depth++
	w.work -= workPerCall + len(code)
	if w.depth > maxDepth || !w.spend() {
		w.restrict(code+reference(w.stdin), plainWord("shell text that is nested too deep"), shellSink)
		return
	}
	if p.same && isComputed(code) {
		w.computedCalls = true
		w.store(anyVariable, reference(w.stdin)) // The unknown part may be a read.
	}
	if _, isCopy := soleReference(code); isCopy {
		w.runVariable(p, code)
	} else if p.shell {
		w.runShell(p, code, level)
	} else {
		p.limits(code, func(carried string, l limit) { w.restrict(carried, l, dataSink) })
	}
}

// runVariable follows code that is held in a variable, as in c="ls '{{.x}}'"; eval "$c".
func (w walker) runVariable(p program, code string) {
	p.local = false // The variable may be used elsewhere too, so its values are quoted in place.
	for _, f := range w.copies(code) {
		if p.shell && len(f.words) == 1 && !strings.HasPrefix(f.text, maskStart) && !strings.HasPrefix(f.text, referenceStart) {
			f.parsed = true
			w.run(p, f.text, f.level)
		}
	}
	w.store(w.stdout, code)
	if p.shell {
		w.restrict(code, p.anywhere(), parsedSink)
	} else {
		w.restrict(code, p.anywhere(), dataSink)
	}
}

// runShell reads code for an inner shell. What the outer shell expands into it cannot be quoted, and so is restricted.
func (w walker) runShell(p program, code string, level int) {
	kind := bareShellSink
	references(code, func(store, before string) {
		if level > 0 || oneOf(p.name, "sh dash") || strings.ContainsAny(before, "'\"\\`#<(") {
			kind = shellSink // The quoting of printf %q holds only outside quotes, for one shell that knows $'…'.
		}
		w.restrict(reference(store), plain("code for "+p.name), kind)
	})
	w.level, w.backquotes = level+1, 0
	w.reach, w.export = w.reach && p.local, w.export || !p.same
	w.read(code)
}

// keepOneWord restricts what an outer shell expands into text where a space would start a command.
func (w walker) keepOneWord(text string) {
	references(text, func(store, _ string) { w.restrict(reference(store), plainWord("shell code"), bareShellSink) })
}
