package shellbind

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// builtin records what a command of the shell itself assigns and evaluates.
func (w walker) builtin(name string, args []*syntax.Word) {
	text := w.text(args...)
	switch name {
	case "printf":
		w.printf(args)
	case "test", "wait":
		w.checkOptions(args)
	case "read", "mapfile", "readarray", "getopts", "unset":
		w.setVariables(name, args)
	case "let", "[[": // The parser takes [[ for a command in text that only parses as POSIX.
		w.evaluate(text)
	case "declare", "typeset", "local", "export", "readonly":
		clause := &syntax.DeclClause{Variant: &syntax.Lit{Value: name}}
		for _, arg := range args {
			clause.Args = append(clause.Args, &syntax.Assign{Value: arg})
		}
		w.declaration(clause)
	case "alias", "bind", "compgen", "complete", "enable", "fc", "hash", "history", "jobs":
		w.restrict(text, plainWord("an argument of "+name), codeSink)
	}
}

func (w walker) printf(args []*syntax.Word) {
	if len(args) == 0 {
		return
	}
	w.restrict(w.text(args[0]), notOptionV(), dataSink)
	switch name, assigns := strings.CutPrefix(w.text(args[0]), "-v"); {
	case assigns && name != "":
		w.assignTo(name, reference(tainted))
	case assigns && len(args) > 1:
		w.assignTo(w.text(args[1]), reference(tainted))
	}
}

// checkOptions restricts the name after -v or -p, and keeps an unquoted variable from bringing its own -v.
func (w walker) checkOptions(args []*syntax.Word) {
	for i, arg := range args {
		if i > 0 && oneOf(w.withValues(args[i-1])[0], "-v -R") || i > 0 && args[i-1].Lit() == "-p" && arg == args[len(args)-1] {
			w.useName(w.text(arg))
		} else if text := w.unquoted(arg); text != "" {
			w.restrict(text, notOptionV(), dataSink)
		}
	}
}

// setVariables handles the builtins whose operands name variables.
func (w walker) setVariables(command string, args []*syntax.Word) {
	text := reference(tainted)
	switch command {
	case "getopts":
		args = args[min(1, len(args)):min(2, len(args))]
	case "unset":
		text = ""
	}
	for i := 0; i < len(args); i++ {
		arg := w.text(args[i])
		switch {
		case strings.HasPrefix(arg, "-C"): // mapfile runs a callback with what it reads.
			w.restrict(text+w.text(args...), plainWord("a callback of "+command), codeSink)
		case command == "read" && hasOption(arg, "-p -d -i -n -N -t -u") && i+1 < len(args):
			i++
		case !strings.HasPrefix(arg, "-") || !isLiteral(arg):
			w.arrays[arg] = w.arrays[arg] || command != "read" && text != "" || i > 0 && hasOption(w.text(args[i-1]), "-a")
			w.assignTo(arg, text)
		case strings.Contains(strings.TrimSuffix(arg, "a"), "a"): // -aNAME
			w.assign(anyVariable, text)
		}
	}
}
