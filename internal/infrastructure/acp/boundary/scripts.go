package boundary

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"awf/internal/domain/run"
)

var (
	shells = []string{"sh", "bash", "dash", "zsh", "ksh"}
	// interpreters run the file that their first operand names. Their names are without a version.
	interpreters = []string{"source", "fish", "python", "node", "ruby", "perl", "php", "lua", "tsx", "ts-node", "Rscript", "pwsh"}
	// wrappers run the command that follows their own options.
	wrappers = []string{"env", "exec", "command", "sudo", "nohup", "nice", "timeout", "xargs", "npx"}
	// runners are wrappers of two words, which also take a script in place of a command.
	runners = []string{"uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "bun run", "deno run", "go run"}
	// valueOptions are followed by a value in some interpreter, so the script may be the operand after it.
	valueOptions = []string{"-W", "-X", "-I", "-r", "--require", "--import", "--loader", "--env-file", "--with", "--python", "--project"}
)

// scriptsOf returns the files that a command runs by name: a program given by its path, an interpreter's script, or a makefile.
// It does not look into those files, or at what a test runner or a compiler reads.
func scriptsOf(command run.PlannedCommand) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(command.Text), "")
	if err != nil {
		return nil // It is not shell, so it names no script in a way that awf can read.
	}
	// A cd may hold for only a part of the command, so every directory so far counts.
	dirs := []string{command.Dir}
	var paths []string
	for _, words := range simpleCommands(file) {
		if len(words) > 1 && (words[0] == "cd" || words[0] == "pushd") {
			dirs = append(dirs, join(dirs[len(dirs)-1], words[1]), join(command.Dir, words[1]))
			continue
		}
		names, inline := scriptNames(words)
		for _, dir := range slices.Compact(slices.Clone(dirs)) {
			for _, name := range names {
				paths = append(paths, join(dir, name))
			}
			if inline != "" {
				paths = append(paths, scriptsOf(run.PlannedCommand{Text: inline, Dir: dir})...)
			}
		}
	}
	return paths
}

// scriptNames returns the files that one simple command runs, or the text that it gives to a shell.
func scriptNames(words []string) (names []string, inline string) {
	words = withoutWrappers(words)
	if len(words) == 0 {
		return nil, ""
	}
	if strings.Contains(words[0], "/") {
		names = append(names, words[0])
	}
	program, arguments := strings.TrimRight(filepath.Base(words[0]), "0123456789."), words[1:]
	switch {
	case program == "make":
		names = append(names, makefiles(arguments)...)
	case len(arguments) > 0 && slices.Contains(runners, program+" "+arguments[0]):
		for _, command := range fromFirstOperand(arguments[1:]) {
			if filepath.Ext(command[0]) != "" {
				names = append(names, command[0])
			}
			if program != "go" { // A package is the project's code, which awf does not protect.
				more, text := scriptNames(command)
				names = append(names, more...)
				inline = cmp.Or(inline, text)
			}
		}
	case slices.Contains(shells, program), slices.Contains(interpreters, program), words[0] == ".":
		script, option := firstOperand(arguments)
		if slices.Contains(shells, program) && !strings.HasPrefix(option, "--") && strings.HasSuffix(option, "c") {
			inline = script
		} else if option != "-m" && option != "-c" {
			for _, rest := range fromFirstOperand(arguments) {
				names = append(names, rest[0])
			}
		}
	}
	// A name of which nothing is known would stand for every file.
	return slices.DeleteFunc(names, func(name string) bool { return strings.Trim(name, "*./") == "" }), inline
}

// firstOperand returns the first argument that is no option, and the option before it.
func firstOperand(arguments []string) (operand, option string) {
	for _, argument := range arguments {
		if !strings.HasPrefix(argument, "-") && argument != "pipefail" {
			return argument, option
		}
		option = argument
	}
	return "", option
}

// fromFirstOperand returns the arguments from the first operand on.
// An operand that may be an option's value counts only if it is named like a file, and the next one counts too.
func fromFirstOperand(arguments []string) (candidates [][]string) {
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "-") || argument == "pipefail" {
			continue
		}
		if i == 0 || !slices.Contains(valueOptions, arguments[i-1]) {
			return append(candidates, arguments[i:])
		}
		if filepath.Ext(argument) != "" {
			candidates = append(candidates, arguments[i:])
		}
	}
	return candidates
}

// makefiles returns the files that make may read with these arguments.
func makefiles(arguments []string) (names []string) {
	dir := optionValue(arguments, "-C", "--directory")
	for _, name := range []string{"Makefile", "GNUmakefile", optionValue(arguments, "-f", "--file")} {
		if filepath.IsAbs(name) {
			names = append(names, name)
		} else if name != "" {
			names = append(names, filepath.Join(dir, name))
		}
	}
	return names
}

// optionValue returns the value of an option, as in "-C dir", "-Cdir" or "--directory=dir", or "".
func optionValue(arguments []string, short, long string) string {
	for i, argument := range arguments {
		if (argument == short || argument == long) && i+1 < len(arguments) {
			return arguments[i+1]
		}
		for _, prefix := range []string{short, long + "="} {
			if value, found := strings.CutPrefix(argument, prefix); found {
				return value
			}
		}
	}
	return ""
}

// withoutWrappers drops leading words such as "env A=1 timeout 5".
func withoutWrappers(words []string) []string {
	if len(words) == 0 || !slices.Contains(wrappers, filepath.Base(words[0])) {
		return words
	}
	start := slices.IndexFunc(words[1:], func(word string) bool {
		return strings.IndexAny(word, "-0123456789") != 0 && !strings.Contains(word, "=")
	})
	if start < 0 {
		return nil
	}
	return withoutWrappers(words[1+start:])
}

// join returns where a name leads from dir. An unknown start, as in "$PWD/deploy.sh", is taken to be dir.
func join(dir, name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, strings.TrimPrefix(name, "*/"))
}
