package shell

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func oneOf(name, names string) bool {
	return name != "" && !strings.Contains(name, " ") && strings.Contains(" "+names+" ", " "+name+" ")
}

func isShell(name string) bool { return oneOf(name, "sh bash dash ash ksh mksh zsh") }

// Programs that run the command in their arguments, with the environment and without it.
const (
	localWrappers  = "env exec command builtin time timeout nohup nice ionice setsid stdbuf flock xargs find busybox uv poetry npx"
	remoteWrappers = "sudo doas chroot nsenter docker podman docker-compose kubectl sshpass"
)

// program is the code that a command is given to run.
type program struct {
	// name is the interpreter, or "" if the command runs no code.
	name string
	// words hold the code. If there are none, it comes from standard input.
	words []*syntax.Word
	// shell is set for shell code; local if it inherits the environment; same if it runs in the calling shell.
	shell, local, same bool
}

// spelled returns a word's text with its values in place.
func (w walker) spelled(word *syntax.Word) string {
	return substitute(textOf(word), func(id int, before string) string {
		return before + strings.TrimRight(w.values[id].Text, "\n")
	})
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
	name, previous := w.spelled(call.Args[0]), ""
	for _, arg := range call.Args {
		w.parts(arg.Parts, argument)
		if oneOf(name, "read unset mapfile readarray") && !strings.HasSuffix(previous, "p") || oneOf(name, "printf test [") && previous == "-v" {
			w.restrict(textOf(arg), variableName())
		}
		previous = arg.Lit()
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
			v, file := w.values[id], w.spelled(word)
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
		if reader == feeder {
			w.run(p, p.words...)
		}
		p = w.within(p)
	}
	switch {
	case p.name == "" || len(p.words) > 0:
	case reader == feeder:
		w.feed(p, feeder)
	default:
		if source, ok := feeder.Cmd.(*syntax.CallExpr); ok && len(source.Args) > 0 {
			switch source.Args[0].Lit() {
			case "cat":
				w.feed(p, feeder)
			case "echo", "printf": // They may read backslashes, so no quoting is sure to arrive.
				w.run(program{name: p.name}, source.Args[1:]...)
			}
		}
	}
}

// within returns the program that shell code ends in, and that gets its input, as in ssh host 'cd app && bash -s'.
func (w walker) within(p program) program {
	var args []*syntax.Word
	for _, word := range p.words {
		for field := range strings.FieldsSeq(textOf(word)) {
			if args = append(args, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: field}}}); field == "&&" || strings.HasSuffix(field, ";") {
				args = nil
			}
		}
	}
	if !p.shell {
		return program{}
	}
	inner := w.programOf(args)
	inner.local = inner.local && p.local
	return inner
}

func (w walker) feed(p program, stmt *syntax.Stmt) {
	for _, r := range stmt.Redirs {
		switch {
		case r.Op == syntax.WordHdoc:
			w.run(p, r.Word)
		case r.Hdoc != nil && isQuoted(r.Word):
			w.enter(p, r.Hdoc.Lit())
		case r.Hdoc != nil:
			w.enter(p, unquote(r.Hdoc.Parts, "$`\\"))
		}
	}
}

// run follows words into a program, and with them what the script assigns to the variables in them.
func (w walker) run(p program, words ...*syntax.Word) {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = textOf(word)
	}
	code := strings.Join(texts, " ")
	w.enter(p, code)
	for _, word := range words {
		syntax.Walk(word, func(node syntax.Node) bool {
			if e, ok := node.(*syntax.ParamExp); ok && e.Param != nil {
				w.later = append(w.later, func() { w.runVariable(p, e.Param.Value, code == unknown) })
			}
			_, nested := node.(*syntax.CmdSubst)
			return !nested
		})
	}
}

func (w walker) runVariable(p program, name string, whole bool) {
	for _, word := range w.assigned[name] {
		if text := textOf(word); whole && p.shell && !strings.HasPrefix(text, maskStart) {
			w.enter(program{name: p.name, shell: true}, text)
		} else {
			w.restrict(text, p.limit(""))
		}
	}
}

func (w walker) enter(p program, code string) {
	if p.name == "jq" && !strings.Contains(code, `\(`) && !strings.ContainsAny(code, "#"+unknown) {
		w.filter(p, code)
		return
	}
	if !p.shell {
		w.restrict(code, p.limit(code))
		return
	}
	inner := walker{binding: w.binding, level: w.level + 1, reach: w.reach && p.local, export: w.export || !p.same}
	w.later = append(w.later, func() { inner.read(code) })
}

// filter lets a whole JSON value stand outside the strings of a jq filter, where it is a constant.
func (w walker) filter(p program, code string) {
	quotes, strict := 0, p.limit(code)
	masks(code, func(id int, before, _ string) {
		l := strict
		if quotes += strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(before), `"`); quotes%2 == 0 {
			l.allows = func(text string) bool { return strict.allows(text) || json.Valid([]byte(text)) }
		}
		w.values[id].limits = append(w.values[id].limits, l)
	})
}

func (p program) limit(code string) limit {
	where := "code for " + p.name
	switch p.name {
	case "jq":
		return without(where, `"\`)
	case "sed":
		delimiter := "/"
		if len(code) > 1 && code[0] == 's' {
			delimiter = code[1:2]
		}
		return without(where, "\n\\;"+delimiter)
	}
	return plain(where)
}

func (w walker) programOf(args []*syntax.Word) program {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = w.spelled(arg)
	}
	local, wrapped := true, false
	for i, text := range texts {
		name := path.Base(text)
		if text == unknown && len(texts) > i+1 && texts[i+1] == "-c" && usesShellVariable(args[i]) {
			name = "sh"
		}
		if p := interpreter(name, texts[i+1:], args[i+1:]); p.name != "" && (!p.same || i < 2) {
			p.local = p.local && local
			return p
		}
		local = local && !oneOf(name, remoteWrappers+" -i - --ignore-environment")
		if wrapped = wrapped || text == "" || oneOf(name, localWrappers+" "+remoteWrappers); !wrapped {
			break
		}
	}
	return program{}
}

func usesShellVariable(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		if name, ok := node.(*syntax.Lit); ok && oneOf(name.Value, "SHELL BASH") {
			return true
		}
	}
	return false
}

// syntaxOf tells how an interpreter is given code.
type syntaxOf struct {
	// code lists the options that are followed by code, and valued the others that are followed by a value.
	code, valued string
	// positional is set if the first operand is code, and not a file of code.
	positional bool
}

func interpreter(name string, texts []string, args []*syntax.Word) program {
	p := program{name: name}
	var s syntaxOf
	switch family := strings.TrimRight(name, "0123456789."); {
	case oneOf(name, "eval trap") && len(args) > 0:
		if name == "trap" {
			args = args[min(slices.Index(texts, "--")+1, len(args)-1):][:1]
		}
		return program{name, args, true, true, true}
	case name == "ssh":
		const valued = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w"
		afterHost := min(firstOperand(texts, valued)+1, len(args))
		return program{name: name, words: args[afterHost+firstOperand(texts[afterHost:], valued):], shell: true}
	case oneOf(name, "su runuser flock") && slices.Contains(texts[:max(len(texts)-1, 0)], "-c"):
		return program{name: name, words: args[slices.Index(texts, "-c")+1:][:1], shell: true}
	case isShell(name):
		return shellProgram(name, texts, args)
	case oneOf(family, "python pypy fish"):
		s = syntaxOf{code: "-c", valued: "-W -X"}
	case oneOf(family, "node nodejs bun"):
		s = syntaxOf{code: "-e -p --eval --print", valued: "-r --require --import"}
	case oneOf(family, "perl ruby lua Rscript osascript"):
		s = syntaxOf{code: "-e -E", valued: "-I -r"}
	case family == "php":
		s = syntaxOf{code: "-r", valued: "-d"}
	case oneOf(name, "awk gawk mawk nawk"):
		s = syntaxOf{"-e --source", "-v -F", true}
	case name == "sed":
		s = syntaxOf{"-e --expression", "", true}
	case name == "jq":
		s = syntaxOf{"", "--indent -L", true}
	default:
		return program{}
	}
	return s.find(p, texts, args)
}

func firstOperand(texts []string, valued string) int {
	i := 0
	for ; i < len(texts) && len(texts[i]) > 1 && (texts[i][0] == '-' || texts[i][0] == '+'); i++ {
		if hasOption(texts[i], valued) {
			i++
		}
	}
	return min(i, len(texts))
}

// hasOption reports whether text is one of the options, or a cluster of letters that ends in one.
func hasOption(text, options string) bool {
	cluster := len(text) > 2 && len(text) < 7 && text[0] == '-' && consistsOf(text[1:], "")
	return oneOf(text, options) || cluster && oneOf("-"+text[len(text)-1:], options)
}

func shellProgram(name string, texts []string, args []*syntax.Word) program {
	operand := firstOperand(texts, "-o +o -O --rcfile")
	has := func(letter string) bool {
		return slices.ContainsFunc(texts[:operand], func(text string) bool {
			return !strings.HasPrefix(text, "--") && strings.HasPrefix(text, "-") && strings.Contains(text, letter)
		})
	}
	p := program{name: name, shell: true, local: true}
	if has("c") && operand < len(args) {
		p.words = args[operand:][:1]
	} else if operand < len(args) && texts[operand] != "-" && !has("s") {
		return program{}
	}
	return p
}

func (s syntaxOf) find(p program, texts []string, args []*syntax.Word) program {
	for i := 0; i < len(texts); i++ {
		option, _, joined := strings.Cut(texts[i], "=")
		switch text := texts[i]; {
		case hasOption(text, s.code) && i+1 < len(args):
			i++
			p.words = append(p.words, args[i])
		case joined && oneOf(option, s.code), len(text) > 2 && oneOf(text[:2], s.code):
			p.words = append(p.words, args[i])
		case oneOf(text, s.valued):
			i++
		case oneOf(text, "--arg --argjson --rawfile --slurpfile"):
			i += 2
		case text == "-":
			return p
		case text == "-f" && s.positional, text == "-m":
			return program{}
		case strings.HasPrefix(text, "-"), text == "":
		case len(p.words) > 0:
			return p
		case s.positional && (p.name != "jq" || !isOneMask(textOf(args[i]))):
			p.words = args[i:][:1]
			return p
		default:
			return program{}
		}
	}
	return p
}

// isOneMask recognises a jq filter that is given whole: a query, which can run nothing.
func isOneMask(text string) bool {
	return strings.LastIndex(text, maskStart) == 0 && strings.HasSuffix(text, maskEnd)
}
