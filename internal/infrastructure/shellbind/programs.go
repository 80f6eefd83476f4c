package shellbind

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"awf/internal/domain"
)

// oneOf reports whether name is in a list of names with spaces between.
func oneOf(name, names string) bool {
	return name != "" && len(name) <= len(names) && !strings.Contains(name, " ") && strings.Contains(" "+names+" ", " "+name+" ")
}

// Programs that run the command in their arguments, with the environment and without it.
const (
	localWrappers  = "env exec command builtin time timeout nohup nice ionice setsid stdbuf flock xargs find busybox uv poetry npx"
	remoteWrappers = "sudo doas runuser chroot nsenter docker podman docker-compose kubectl sshpass"
)

// program is the code that a command is given to run.
type program struct {
	// name is the interpreter, or "" if the command runs no code.
	name string
	// words hold the code. If there are none, it comes from standard input.
	words []*syntax.Word
	// file holds the code instead, if it is set.
	file *syntax.Word
	// shell is set for shell code, local if the program inherits the environment, and sameShell if the calling shell runs it.
	shell, local, sameShell bool
}

// programOf finds the interpreter in a command. Behind a program that it does not know, it needs an option such as -c.
func (w walker) programOf(args []*syntax.Word) program {
	local, known := true, true
	texts := w.withValues(args...)
	for i := 0; i < len(args); i++ {
		if isProgramVariable(texts, i) {
			args = slices.Concat(args[:i], w.commandIn(args[i]), args[i+1:])
			texts = w.withValues(args...)
		}
		name := path.Base(texts[i])
		p := interpreter(name, texts[i+1:], args[i+1:])
		if p.name == "jq" && isOneMask(w.text(p.words...)) { // A filter that is given whole is a query, which can run nothing.
			return program{}
		}
		explicit := len(p.words) > 0 && anyOption(texts[i+1:], "-c -e")
		if p.name != "" && (known || explicit) && (!p.sameShell || i < 2 || oneOf(texts[i-1], "command builtin")) {
			p.local = p.local && local
			return p
		}
		if i == 0 && oneOf(name, "echo printf grep rg") {
			break
		} else if i == 0 {
			local = texts[i] == "" || oneOf(name, localWrappers)
			known = local || oneOf(name, remoteWrappers) || w.functions[name]
		}
		local = local && !oneOf(name, remoteWrappers+" -i - --ignore-environment")
	}
	return program{}
}

// isProgramVariable reports whether word i is an expansion that names a program: it comes first, or before -c or -e.
func isProgramVariable(texts []string, i int) bool {
	return strings.HasPrefix(texts[i], referenceStart) && (i == 0 || i+1 < len(texts) && hasOption(texts[i+1], "-c -e"))
}

// dialect tells how some interpreters are given code.
type dialect struct {
	// code lists the options that are followed by code, and valued the others that are followed by a value.
	names, code, valueOptions string
	// positional is set if the first operand is code, and not a file of code.
	positional bool
}

var dialects = []dialect{
	{"python py pypy fish", "-c", "-W -X", false},
	{"pwsh", "-c -Command", "", false},
	{"node nodejs bun tsx deno", "-e -p --eval --print eval", "-r --require --import", false},
	{"perl ruby lua Rscript osascript", "-e -E", "-I -r", false},
	{"php", "-r", "-d", false},
	{"awk gawk mawk nawk", "-e --source", "-v -F", true},
	{"sed gsed", "-e --expression", "", true},
	{"jq", "", "--indent -L", true},
}

// interpreter returns the code that the command name would run, given its arguments and their texts.
func interpreter(name string, texts []string, args []*syntax.Word) program {
	shell := program{name: name, shell: true}
	switch {
	case name == "eval" && len(args) > 0:
		return program{name: name, words: args, shell: true, local: true, sameShell: true}
	case name == "trap" && len(args) > 0:
		action := args[min(slices.Index(texts, "--")+1, len(args)-1):][:1]
		return program{name: name, words: action, shell: true, local: true, sameShell: true}
	case name == "ssh":
		const valueOptions = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w"
		afterHost := min(firstOperand(texts, valueOptions)+1, len(args))
		shell.words = args[afterHost+firstOperand(texts[afterHost:], valueOptions):]
		return shell
	case oneOf(name, "su runuser flock"):
		at := slices.IndexFunc(texts[:max(len(texts)-1, 0)], func(text string) bool { return hasOption(text, "-c --command") })
		if at >= 0 && (name == "su" || texts[0] == "-" || at <= firstOperand(texts, "-w")+1) { // A later one is the command's.
			shell.words = args[at+1:][:1]
		}
		if name == "su" || shell.words != nil {
			return shell
		}
	case name == "sudo" && firstOperand(texts, "-u -g") == len(texts):
		if slices.ContainsFunc(texts, func(text string) bool { return oneOf(text, "-i -s -iu -su --login --shell") }) {
			return shell
		}
	case domain.IsPOSIXShell(name):
		return shellProgram(name, texts, args)
	}
	for _, d := range dialects {
		if oneOf(strings.TrimRight(name, "0123456789."), d.names) {
			return d.find(program{name: name}, texts, args)
		}
	}
	return program{}
}

func firstOperand(texts []string, valueOptions string) int {
	i := 0
	for ; i < len(texts) && len(texts[i]) > 1 && (texts[i][0] == '-' || texts[i][0] == '+'); i++ {
		if hasOption(texts[i], valueOptions) {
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

// anyOption reports whether one of the texts is one of the options.
func anyOption(texts []string, options string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return hasOption(text, options) })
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
		p.file = args[operand]
	}
	return p
}

func (d dialect) find(p program, texts []string, args []*syntax.Word) program {
	for i := 0; i < len(texts); i++ {
		option, _, joined := strings.Cut(texts[i], "=")
		switch text := texts[i]; {
		case hasOption(text, d.code) && i+1 < len(args):
			i++
			p.words = append(p.words, args[i])
		case joined && oneOf(option, d.code), len(text) > 2 && oneOf(text[:2], d.code):
			p.words = append(p.words, args[i])
		case oneOf(text, d.valueOptions):
			i++
		case oneOf(text, "--arg --argjson --rawfile --slurpfile"):
			i += 2
		case text == "-":
			return p
		case text == "-f" && d.positional && i+1 < len(args):
			p.file = args[i+1]
			return p
		case text == "-m":
			return program{}
		case strings.HasPrefix(text, "-"), text == "":
		case len(p.words) > 0:
			return p
		case d.positional:
			p.words = args[i:][:1]
			return p
		default:
			p.file = args[i]
			return p
		}
	}
	return p
}
