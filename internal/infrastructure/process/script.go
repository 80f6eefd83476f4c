package process

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"awf/internal/domain"
)

const (
	// maxArgument is the longest code that travels as an argument.
	maxArgument = 100 << 10
	// pieceSize is the longest value with quotes that is assigned at once. Larger pieces slow bash, and smaller ones zsh.
	pieceSize = 64 << 10
	// perLine is how many assignments share a line. bash overflows its stack on some 30,000.
	perLine = 1000
	// prelude reads the assignments. It shares the code's first line, so that line numbers hold.
	prelude = loadAssignments + " || exit; exec 3<&-; "
	// codeVariable carries code that must not, or cannot, be an argument.
	codeVariable = "__awf_code"
	// memoryDir is kept in memory, where there is one.
	memoryDir = "/dev/shm"
)

// invocation is how a script is handed to its interpreter.
type invocation struct {
	argv []string
	// hidden is what the interpreter reads from descriptor 3, if anything.
	hidden []byte
	// held is set if the code begins with startLine.
	held bool
	// copyDir is to be removed afterwards, if set.
	copyDir string
}

func (s *Supervisor) invoke(script domain.Script) (invocation, error) {
	var assignments []byte
	for i, variable := range script.Variables {
		if strings.Contains(variable.Value, "\x00") {
			return invocation{}, domain.Errorf(domain.ExecutionFailed, "a value in the command holds a NUL byte, which a shell cannot carry")
		}
		if assignments = assign(assignments, variable); (i+1)%perLine == 0 {
			assignments = append(assignments, '\n')
		}
	}
	if !strings.HasPrefix(script.Code, "#!") {
		return shellInvocation([]string{s.shell()}, script, assignments, len(script.Code) > maxArgument), nil
	}
	firstLine, body, _ := strings.Cut(script.Code, "\n")
	interpreter := parseInterpreter(firstLine)
	switch {
	case len(interpreter) == 0:
		return invocation{}, domain.Errorf(domain.ExecutionFailed, "the script's #! line names no interpreter")
	case script.Verbatim && script.File != "":
		return invocation{argv: append(interpreter, script.File)}, nil
	case domain.IsPOSIXShell(domain.InterpreterOf(firstLine)) && !strings.Contains(body, "BASH_SOURCE"): // bash sets that only for a file.
		return shellInvocation(interpreter, script, assignments, true), nil
	}
	return s.copyInvocation(interpreter, filepath.Base(cmp.Or(script.File, "script")), firstLine, body, assignments), nil
}

// assign adds shell text that sets a variable. A long value with quotes is joined from pieces,
// since bash takes quadratic time over one word of many quoted parts.
func assign(text []byte, variable domain.Variable) []byte {
	value := variable.Value
	if len(value) <= pieceSize || !strings.Contains(value, "'") {
		text = fmt.Appendf(text, "%s='%s'; ", variable.Name, strings.ReplaceAll(value, "'", `'\''`))
	} else {
		var pieces []string
		for value != "" {
			end := min(len(value), pieceSize)
			for end < len(value) && end > pieceSize-utf8.UTFMax && !utf8.RuneStart(value[end]) {
				end--
			}
			name := "__awf_piece" + strconv.Itoa(len(pieces))
			text = assign(text, domain.Variable{Name: name, Value: value[:end]})
			pieces, value = append(pieces, name), value[end:]
		}
		text = fmt.Appendf(text, "%s=$%s; unset %s; ", variable.Name, strings.Join(pieces, "$"), strings.Join(pieces, " "))
	}
	if variable.Export {
		text = append(text, "export "+variable.Name+"; "...)
	}
	return text
}

// shellInvocation runs code with -c, which lets $0 be the script's real path.
func shellInvocation(shell []string, script domain.Script, assignments []byte, hideCode bool) invocation {
	code := script.Code
	if hideCode {
		assignments = assign(assignments, domain.Variable{Name: codeVariable, Value: "unset " + codeVariable + "; " + code})
		code = `eval "$` + codeVariable + `"`
	}
	if assignments != nil {
		code = prelude + code
	}
	argv := slices.DeleteFunc(shell, func(word string) bool { return word == "-" || word == "--" })
	argv = append(argv, "-c", "--", startLine+code)
	if script.File != "" {
		argv = append(argv, script.File)
	}
	return invocation{argv: argv, hidden: assignments, held: true}
}

// copyInvocation runs a copy that is kept in memory. A real path is preferred, since some interpreters resolve
// their script's path, go by its ending, or open it again.
func (s *Supervisor) copyInvocation(interpreter []string, name, firstLine, body string, assignments []byte) invocation {
	if s.watcher.prepare() == nil && s.watcher.started() == nil {
		_ = os.Mkdir(s.watcher.scratch, 0o700) // If it is missing, the next call fails.
		if dir, err := os.MkdirTemp(s.watcher.scratch, ""); err == nil {
			text := firstLine + "\n" + body
			if assignments != nil {
				text = firstLine + "\n" + prelude + body
			}
			if path := filepath.Join(dir, name); os.WriteFile(path, []byte(text), 0o700) == nil {
				return invocation{argv: append(interpreter, path), hidden: assignments, copyDir: dir}
			}
			_ = os.RemoveAll(dir)
		}
	}
	return invocation{argv: append(interpreter, "/dev/fd/3"), hidden: slices.Concat([]byte(firstLine+"\n"), assignments, []byte(body))}
}

// parseInterpreter splits a #! line into words, but leaves the argument of env -S for env to split.
func parseInterpreter(line string) []string {
	words := strings.Fields(line[len("#!"):])
	if len(words) > 1 && filepath.Base(words[0]) == "env" && strings.HasPrefix(words[1], "-S") {
		_, argument, _ := strings.Cut(line, words[0])
		return []string{words[0], strings.TrimSpace(argument)}
	}
	return words
}
