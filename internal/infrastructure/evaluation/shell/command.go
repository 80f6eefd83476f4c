package shell

import (
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A command is taken to print, and to save in any file, all that it is given and all that is in files. These do less.
const (
	// printers print only what their arguments say, and save nothing.
	printers = ": true false test [ exit return break continue sleep wait kill umask ulimit type which " +
		"date seq expr basename dirname mktemp nproc uname id whoami hostname ssh-agent wc"
	// filters save nothing.
	filters = "cat head tail cut tr grep rg jq ls diff cmp stat rm rmdir chmod"
	// copiers write the files that their arguments name.
	copiers = "tee cp mv ln install sed dd"
	// prefixes run the rest of their arguments as a command.
	prefixes = "command builtin exec env time timeout nohup nice sudo"
)

func (w walker) call(call *syntax.CallExpr) {
	for _, assign := range call.Assigns {
		w.assignment(assign)
	}
	for _, arg := range call.Args {
		if arg == call.Args[0] && w.isAssignment(arg) {
			name, _, _ := strings.Cut(w.text(arg), "=")
			w.paste(name, identifier("a variable's name"))
		}
		w.parts(arg.Parts, argument)
	}
	if !w.unordered {
		w.when.first = w.tick() // The substitutions in its words are over.
	}
	if len(call.Args) > 0 {
		w.store(handled, w.text(call.Args...))
		w.command(call.Args)
	}
}

func (w walker) isAssignment(word *syntax.Word) bool {
	name, _, assigns := strings.Cut(w.text(word), "=")
	return assigns && !strings.Contains(name, "/")
}

// command records where the arguments and input of a command go.
func (w walker) command(args []*syntax.Word) {
	w.settings(args)
	p := w.programOf(args)
	first := args[0].Lit()
	args = w.withoutPrefixes(args)
	w.commandWord(args[0])
	if strings.HasPrefix(w.text(args[0]), referenceStart) {
		w.computedCalls = true
		w.store(w.stdout, w.text(args[0]))
		args = w.withoutPrefixes(slices.Concat(w.commandIn(args[0]), args[1:]))
	}
	name := w.spell(args[0])[0]
	switch {
	case w.functions[name] != nil && !oneOf(first, prefixes) && interpreter(name, nil, nil).name == "":
		w.callFunction(name, args[1:])
	case p.name != "":
		w.runProgram(p, args)
		if !p.shell || p.file != nil {
			w.external(name, args)
		}
	case !w.builtin(name, args[1:]):
		if w.unordered && name == first {
			w.skipped[name] = true // A later statement of the loop may define it as a function.
		}
		w.commandsInArguments(name, args[1:])
		if strings.Contains(name, "/") {
			w.restrict(w.writtenText(args[0]), plainWord("a file that the script runs"), shellSink)
		}
		w.external(name, args)
	}
}

// settings records the arguments of the form NAME=text, which env, docker and others turn into variables.
func (w walker) settings(args []*syntax.Word) {
	for _, arg := range args {
		name, value, assigns := strings.Cut(w.text(arg), "=")
		if assigns && syntax.ValidName(name) && !oneOf(args[0].Lit(), "echo printf") {
			w.assign(name, value)
		} else if arg == args[0] && w.isAssignment(arg) {
			w.assignTo(name, value)
		}
	}
}

// commandsInArguments checks the commands that xargs and find run.
func (w walker) commandsInArguments(name string, args []*syntax.Word) {
	for i, arg := range args {
		if name == "xargs" && i == 0 || name == "find" && i > 0 && oneOf(args[i-1].Lit(), "-exec -execdir -ok") {
			w.commandWord(w.withoutPrefixes(args[i:])[0])
		}
		if name == "xargs" && i == len(args)-1 && oneOf(arg.Lit(), prefixes) {
			w.restrict(reference(w.stdin), commandName(), dataSink)
		}
	}
}

// withoutPrefixes returns the command behind env, sudo and their like.
func (w walker) withoutPrefixes(args []*syntax.Word) []*syntax.Word {
	for i, text := range w.spell(args...) {
		isSetting := i > 0 && (text != "" && strings.ContainsAny(text[:1], "-0123456789") || w.isAssignment(args[i]))
		if text == "-v" { // command -v runs nothing.
			break
		}
		if !oneOf(text, prefixes) && !isSetting {
			return args[i:]
		}
	}
	return args
}

// commandWord lets a value name a program, but refuses one that is a whole command line.
func (w walker) commandWord(word *syntax.Word) {
	if text := w.unquoted(word); text != "" && !strings.Contains(w.text(word), "/") {
		w.restrict(text, commandName(), commandSink)
	}
	for _, part := range word.Parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			continue
		}
		w.keepOneWord(literal.Value)
		masks(literal.Value, func(id int, _, _ string) {
			v, file := w.values[id], w.spell(word)[0]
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
	for _, earlier := range w.copies(first + referenceEnd) {
		if len(earlier.words) > 1 && earlier.level == w.level {
			return earlier.words
		} else if words := wordsOf(earlier.text); words != nil {
			return words
		}
	}
	if words := wordsOf(fallback); words != nil {
		return words
	}
	if name, _ := soleReference(first + referenceEnd); syntax.ValidName(name) {
		return wordsOf(strings.Replace(strings.ToLower(name), "shell", "sh", 1))
	}
	return []*syntax.Word{word}
}

// external records what a program may do with what it is given.
func (w walker) external(name string, args []*syntax.Word) {
	name, words := path.Base(name), w.text(args[1:]...)
	given := carriedText(words) + w.globbed(args...)
	if oneOf(name, printers) || printsFacts(name, w.spell(args[1:]...)) {
		w.store(w.stdout, given).processed = true
		return
	}
	given += reference(w.stdin)
	if oneOf(name, "env printenv envsubst") || mentionsEnvironment(literalText(words)) {
		given += reference(environment) + reference(handled)
	}
	if isComputed(name) { // It may be a function or a builtin.
		given += reference(handled)
	}
	w.store(w.stdout, given+reference(allFiles)).processed = true
	if !oneOf(name, filters) {
		w.store(anyFile, given+reference(allFiles)).processed = true
	}
	if oneOf(name, copiers) {
		w.copyFiles(name, args[1:], given)
	}
}

// copyFiles puts what a copier is given, and the files that it names, into the files that it writes.
func (w walker) copyFiles(name string, args []*syntax.Word, given string) {
	for _, arg := range args {
		given += w.writtenText(arg)
	}
	for i, arg := range args {
		if file, ok := strings.CutPrefix(w.text(arg), "of="); ok && file != "" {
			w.writeFile(wordOf(file), given)
		} else if name == "tee" || i == len(args)-1 {
			w.writeFile(arg, given)
		}
	}
}

// printsFacts recognises the uses of common programs that print a count, a hash or a program's path.
func printsFacts(name string, args []string) bool {
	if len(args) == 0 {
		return false
	}
	switch name + " " + args[0] {
	case "git rev-parse", "grep -c", "command -v":
		return true
	case "git rev-list":
		return slices.Contains(args, "--count")
	}
	return false
}

// mentionsEnvironment recognises code in another language that reads environment variables.
func mentionsEnvironment(code string) bool {
	return slices.ContainsFunc([]string{"environ", "ENVIRON", "getenv", "process.env", "$ENV", "ENV["}, func(sign string) bool {
		return strings.Contains(code, sign) && !strings.Contains(code, sign+"ment")
	})
}
