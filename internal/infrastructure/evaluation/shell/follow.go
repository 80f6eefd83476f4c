package shell

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// spell returns the texts of words with their values in place.
func (w walker) spell(words ...*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = substitute(textOf(word), func(id int, before string) string {
			return before + strings.TrimRight(w.values[id].Text, "\n")
		})
	}
	return texts
}

func wordsOf(text string) (words []*syntax.Word) {
	for field := range strings.FieldsSeq(text) {
		words = append(words, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: field}}})
	}
	return words
}

func (w walker) call(call *syntax.CallExpr) {
	for _, assign := range call.Assigns {
		w.walk(assign)
	}
	if len(call.Args) == 0 {
		return
	}
	if name, _, assigns := strings.Cut(textOf(call.Args[0]), "="); assigns && strings.Contains(name, maskStart) && !strings.Contains(name, "/") {
		w.paste(name, identifier("a variable's name"))
	} else {
		w.commandWord(call.Args[0])
	}
	name, previous := w.spell(call.Args[0])[0], ""
	// A function with an interpreter's name is taken for that interpreter.
	own := interpreter(name, nil, nil).name == ""
	for i, arg := range call.Args {
		w.parts(arg.Parts, argument)
		if oneOf(name, "read unset mapfile readarray") && !strings.HasSuffix(previous, "p") || oneOf(name, "printf test [") && previous == "-v" {
			w.restrict(textOf(arg), variableName())
		}
		if previous = arg.Lit(); own && i > 0 && w.functions[name] {
			w.assign(name+" "+strconv.Itoa(i), arg)
		}
	}
	if own && w.functions[name] {
		w.assign(name+" @", call.Args[1:]...)
	}
}

// commandWord refuses a bare value with spaces that names no file: its author meant a whole command line.
func (w walker) commandWord(word *syntax.Word) {
	for _, part := range word.Parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			continue
		}
		masks(literal.Value, func(id int, _, _ string) {
			v, file := w.values[id], w.spell(word)[0]
			if v.Kind != Data || !strings.ContainsAny(strings.TrimRight(v.Text, "\n"), " \t\n") || strings.Contains(file, unknown) {
				return
			}
			if !path.IsAbs(file) {
				file = path.Join(w.dir, file)
			}
			// A path that the author completes may be made by the script itself.
			if _, err := os.Stat(file); err != nil && strings.HasSuffix(textOf(word), maskEnd) {
				w.fail(v.Piece, "this value stands as the command, but has spaces and names no file; "+
					"write {{words …}} to split it into arguments, or {{raw …}} to run it as shell code")
			}
		})
	}
}

// statement follows the values in a command into the code that it is given: as arguments, as input, or through a pipe.
func (w walker) statement(stmt *syntax.Stmt) {
	reader, feeder := stmt, stmt
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
		reader, feeder = pipe.Y, pipe.X
	}
	call, ok := reader.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	p := w.programOf(call.Args)
	if len(p.words) > 0 {
		if reader == feeder && p.shell {
			w.run(p, w.sourceOf(p.words...))
		} else if reader == feeder {
			for _, word := range p.words {
				w.run(p, w.sourceOf(word))
			}
		}
		p = w.within(p)
	}
	first, ok := feeder.Cmd.(*syntax.CallExpr)
	switch {
	case p.name == "" || len(p.words) > 0 || !ok || len(first.Args) == 0:
	case reader == feeder || first.Args[0].Lit() == "cat":
		w.feed(p, feeder)
	case oneOf(first.Args[0].Lit(), "echo printf"): // They may read backslashes, so no quoting is sure to arrive.
		w.run(program{name: p.name}, w.sourceOf(first.Args[1:]...))
	}
}

// within returns the program that shell code ends in, and that gets its input, as in ssh host 'cd app && bash -s'.
func (w walker) within(p program) program {
	if !p.shell {
		return program{}
	}
	code := strings.ReplaceAll(w.sourceOf(p.words...).text, "&&", ";")
	inner := w.programOf(wordsOf(code[strings.LastIndex(code, ";")+1:]))
	inner.local = inner.local && p.local
	return inner
}

func (w walker) feed(p program, stmt *syntax.Stmt) {
	for _, r := range stmt.Redirs {
		switch {
		case r.Op == syntax.WordHdoc:
			w.run(p, w.sourceOf(r.Word))
		case r.Hdoc != nil && isQuoted(r.Word):
			w.enter(p, r.Hdoc.Lit())
		case r.Hdoc != nil:
			w.run(p, source{text: unquote(r.Hdoc.Parts, "$`\\"), reads: w.sourceOf(r.Hdoc).reads})
		}
	}
}

// source is some words, with their text and for each expansion in it the variable that it reads, or "".
type source struct {
	words []*syntax.Word
	text  string
	reads []string
}

func (w walker) sourceOf(words ...*syntax.Word) source {
	s, texts := source{words: words}, make([]string, len(words))
	for i, word := range words {
		texts[i] = textOf(word)
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.ParamExp:
				s.reads = append(s.reads, w.variable(node))
			case *syntax.CmdSubst, *syntax.ArithmExp:
				s.reads = append(s.reads, "")
				return false
			}
			return true
		})
	}
	s.text = strings.Join(texts, " ")
	return s
}

// variable returns the key in assigned of what an expansion reads. A function's arguments are its own.
func (w walker) variable(e *syntax.ParamExp) string {
	if e.Param == nil || e.Length {
		return ""
	} else if strings.Trim(e.Param.Value, "0123456789@*") == "" {
		return w.function + " " + strings.ReplaceAll(e.Param.Value, "*", "@")
	}
	return e.Param.Value
}

func (w walker) assign(variable string, words ...*syntax.Word) {
	w.assigned[variable] = append(w.assigned[variable], w.sourceOf(words...))
	w.assignments++
}

// trail is a variable, and what is done with the texts in it.
type trail struct{ variable, purpose string }

// follow calls found, after the walk, with each text that the script puts into a variable, however indirectly.
// whole is set if the variable holds that text and nothing else.
// A script may ask for the same purpose at each of many uses, and it is served once.
func (w walker) follow(variable, purpose string, found func(text string, whole bool)) {
	seen := map[string]bool{}
	var visit func(variable string, whole bool)
	visit = func(variable string, whole bool) {
		if seen[variable] {
			return
		}
		seen[variable] = true
		for _, s := range w.assigned[variable] {
			found(s.text, whole)
			for _, read := range s.reads {
				visit(read, whole && s.text == unknown)
			}
		}
	}
	w.later = append(w.later, func() {
		if key := (trail{variable, purpose}); w.followed[key] != w.assignments {
			w.followed[key] = w.assignments
			visit(variable, true)
		}
	})
}

// commandIn returns what a variable in a command's place holds. Without an assignment, $PYTHON is taken for python.
func (w walker) commandIn(word *syntax.Word) []*syntax.Word {
	s := w.sourceOf(word)
	if len(s.reads) == 0 || s.reads[0] == "" || strings.Contains(s.text, unknown+"/") {
		return []*syntax.Word{word}
	}
	for _, earlier := range slices.Backward(w.assigned[s.reads[0]]) {
		if len(earlier.words) > 1 {
			return earlier.words
		} else if s.text = earlier.text; strings.Trim(s.text, unknown) != "" {
			break
		}
	}
	if words := wordsOf(strings.TrimLeft(s.text, unknown)); words != nil {
		return words
	}
	return wordsOf(strings.Replace(strings.ToLower(s.reads[0]), "shell", "sh", 1))
}

// run follows a source into a program, and with it what the script puts into its variables.
func (w walker) run(p program, code source) {
	w.enter(p, code.text)
	reader, before := p, strings.SplitAfter(code.text, unknown)
	if len(before) != len(code.reads)+1 { // The places of the variables are not known.
		reader, before = program{name: "a program"}, make([]string, len(code.reads))
	}
	reader.limits(before[:len(code.reads)], func(i int, l limit) {
		purpose := fmt.Sprint(l.where, l.need, p.name, p.shell, code.text == unknown, w.level)
		w.follow(code.reads[i], purpose, func(text string, whole bool) {
			if whole && code.text == unknown && (!p.shell || !strings.HasPrefix(text, maskStart)) {
				w.enter(program{name: p.name, shell: p.shell}, text)
			} else {
				w.restrict(text, l)
			}
		})
	})
}

func (w walker) enter(p program, code string) {
	if p.shell {
		inner := walker{binding: w.binding, level: w.level + 1, reach: w.reach && p.local, export: w.export || !p.same}
		w.later = append(w.later, func() { inner.read(code) })
		return
	}
	var values []*value
	var before []string
	masks(code, func(id int, text, _ string) { values, before = append(values, &w.values[id]), append(before, text) })
	p.limits(before, func(i int, l limit) { values[i].limits = append(values[i].limits, l) })
}
