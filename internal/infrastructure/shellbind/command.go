package shellbind

import (
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// prefixes run the rest of their arguments as a command.
const prefixes = "command builtin exec env time timeout nohup nice ionice setsid stdbuf sudo doas xargs"

func (w walker) call(call *syntax.CallExpr) {
	for _, assign := range call.Assigns {
		w.assignment(assign)
		if len(call.Args) > 0 {
			w.handOver(w.text(assign.Value))
		}
	}
	for _, arg := range call.Args {
		if arg == call.Args[0] && w.isAssignment(arg) {
			name, _, _ := strings.Cut(w.text(arg), "=")
			w.markUnquotable(name, identifier("a variable's name"))
		}
		w.parts(arg.Parts, argument)
	}
	if len(call.Args) > 0 {
		w.environmentArguments(call.Args)
		w.command(call.Args)
	}
}

func (w walker) isAssignment(word *syntax.Word) bool {
	name, _, assigns := strings.Cut(w.text(word), "=")
	return assigns && !strings.Contains(name, "/")
}

// command records what a command evaluates, and what it is handed.
func (w walker) command(all []*syntax.Word) {
	args := w.withoutPrefixes(all)
	for _, word := range all[:len(all)-len(args)+1] {
		w.commandWord(word)
	}
	if strings.HasPrefix(w.text(args[0]), referenceStart) {
		w.handOver(w.text(args[0]))
		args = w.withoutPrefixes(slices.Concat(w.commandIn(args[0]), args[1:]))
	}
	name := w.withValues(args[0])[0]
	switch p := w.programOf(all); {
	case p.name != "":
		w.runProgram(p, all)
	case oneOf(name, "cd pushd"): // The value only names a directory.
		w.assign("PWD", w.text(args[1:]...)+altered)
		for _, other := range []string{"OLDPWD", "DIRSTACK", "_"} {
			w.assign(other, reference("PWD"))
		}
	case oneOf(name, "source .") && len(args) > 1:
		w.restrict(reference(tainted), plainWord("a file that the script sources"), codeSink)
		w.assign(anyVariable, w.text(args[2:]...))
		w.handOver(w.text(args[2:]...))
	case name == "[":
		w.checkOptions(args[1:])
	case strings.Contains(name, "/"):
		w.runFile(args[0], plainWord("a file that the script runs"), true)
		w.handOverArguments(all, args[0])
		w.external(path.Base(name), args[1:], all)
	default:
		w.handOverArguments(all, nil)
		w.builtin(name, args[1:])
		w.external(name, args[1:], all)
	}
}

// external records what some programs do beyond taking their arguments. all is the command with its prefixes.
func (w walker) external(name string, args, all []*syntax.Word) {
	has := func(options string) bool { return anyOption(w.withValues(all...), options) }
	switch {
	case w.functions[name] && len(args) > 0: // It may run its arguments.
		w.builtin(args[0].Lit(), args[1:])
	case oneOf(name, prefixes) && has("xargs"): // The input names the command.
		w.restrict(reference(tainted), commandName(), dataSink)
	case oneOf(name, "printenv envsubst"), oneOf(name, prefixes) && has("env"), name == "set" && len(args) == 0:
		w.handOver(reference(allVariables))
	case oneOf(name, "pwd dirs popd realpath readlink"):
		w.handOver(reference("PWD"))
	case oneOf(name, "base64 base32 basenc xxd openssl") && has("-d -di -D --decode -r"):
		decoded := w.handOver("")
		decoded.decodesUntil = w.horizon()
	case name == "find":
		for i := 1; i < len(args); i++ {
			if oneOf(args[i-1].Lit(), "-exec -execdir -ok") {
				w.commandWord(w.withoutPrefixes(args[i:])[0])
			}
		}
	}
}

// handOverArguments hands over the words of a command. script is the one among them that it runs, or nil.
func (w walker) handOverArguments(words []*syntax.Word, script *syntax.Word) {
	h := w.handOverWords(words...)
	for i, word := range words {
		if word == script {
			h.script = w.fileName(word)
		} else if i > 0 {
			w.mentionedFiles[w.fileName(word)] = true
		}
	}
}

// environmentArguments records the arguments of the form NAME=text, which env, docker and others turn into variables.
func (w walker) environmentArguments(args []*syntax.Word) {
	for _, arg := range args {
		name, value, assigns := strings.Cut(w.text(arg), "=")
		if assigns && syntax.ValidName(name) && !oneOf(args[0].Lit(), "echo printf") {
			w.assign(name, value)
		} else if arg == args[0] && w.isAssignment(arg) {
			w.assignTo(name, value)
		}
	}
}

// withoutPrefixes returns the command behind env, sudo and their like, or all of args if there is none.
func (w walker) withoutPrefixes(args []*syntax.Word) []*syntax.Word {
	previous := ""
	for i, text := range w.withValues(args...) {
		if text == "-v" && previous == "command" { // It runs nothing.
			break
		}
		isOption := text != "" && strings.ContainsAny(text[:1], "-0123456789")
		isOperand := previous == "timeout" || hasOption(previous, "-u -g -s -C -D -I --user --group --signal")
		if !oneOf(text, prefixes) && (i == 0 || !isOption && !isOperand && !w.isAssignment(args[i])) {
			return args[i:]
		}
		previous = text
	}
	return args
}

// commandWord lets a value name a program, but refuses one that is a whole command line.
func (w walker) commandWord(word *syntax.Word) {
	if text := w.unquoted(word); text != "" && !strings.Contains(w.text(word), "/") {
		w.addSink(sink{text: text, constraint: commandName(), trusts: trustProgram})
	}
	for _, part := range word.Parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			continue
		}
		w.keepOneWord(literal.Value)
		masks(literal.Value, func(id int, _, _ string) {
			v, file := w.values[id], w.withValues(word)[0]
			if v.Kind != Data || !strings.ContainsAny(strings.TrimRight(v.Text, "\n"), " \t\n") || isComputed(file) || w.isAssignment(word) {
				return
			}
			if !path.IsAbs(file) {
				file = path.Join(w.dir, file)
			}
			// A path that the author completes may be made by the script itself.
			if _, err := os.Stat(file); err != nil && strings.HasSuffix(w.text(word), maskEnd) {
				w.fail(v.Offset, "this value stands as the command, but has spaces and names no file; "+
					"write {{words …}} to split it into arguments, or {{raw …}} to run it as shell code")
			}
		})
	}
}

// commandIn returns what a variable in a command's place holds. Without an assignment, $PYTHON is taken for python.
func (w walker) commandIn(word *syntax.Word) []*syntax.Word {
	text := w.text(word)
	if strings.Contains(text, referenceEnd+"/") {
		return []*syntax.Word{word}
	}
	first, fallback, _ := strings.Cut(text, referenceEnd)
	name, _ := soleReference(first + referenceEnd)
	if latest := w.latest(name); latest != nil {
		if len(latest.words) > 1 && latest.level == w.level {
			return latest.words
		}
		if words := wordsOf(latest.text); words != nil {
			return words
		}
	}
	if words := wordsOf(fallback); words != nil {
		return words
	}
	if syntax.ValidName(name) {
		return wordsOf(strings.Replace(strings.ToLower(name), "shell", "sh", 1))
	}
	return []*syntax.Word{word}
}
