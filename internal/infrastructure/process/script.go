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
	"awf/internal/domain/run"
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
)

// invocation is how a script is handed to its interpreter.
type invocation struct {
	argv []string
	// hidden is what the interpreter reads from descriptor 3, where other users cannot see it. It may be nil.
	hidden []byte
	// gated is set if the code begins with startGate.
	gated bool
	// copyDir is to be removed afterwards, if set.
	copyDir string
}

// prepareInvocation works out how to run a script so that none of its values appears in a command line.
func (s *Supervisor) prepareInvocation(script run.Script) (invocation, error) {
	var assignments []byte
	for i, variable := range script.Variables {
		if strings.Contains(variable.Value, "\x00") {
			return invocation{}, domain.Errorf(domain.ExecutionFailed, "a value in the command holds a NUL byte, which a shell cannot carry")
		}
		assignments = assign(assignments, variable)
		if (i+1)%perLine == 0 {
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
	// bash sets BASH_SOURCE only when it runs a file.
	case domain.IsPOSIXShell(domain.InterpreterOf(firstLine)) && !strings.Contains(body, "BASH_SOURCE"):
		return shellInvocation(interpreter, script, assignments, true), nil
	}
	return s.copyInvocation(interpreter, filepath.Base(cmp.Or(script.File, "script")), firstLine, body, assignments)
}

// assign adds shell text that sets a variable. A long value with quotes is joined from pieces,
// since bash takes quadratic time over one word of many quoted parts.
func assign(text []byte, variable run.Variable) []byte {
	value := variable.Value
	if len(value) <= pieceSize || !strings.Contains(value, "'") {
		text = fmt.Appendf(text, "%s=%s; ", variable.Name, domain.SingleQuoted(value))
	} else {
		var pieces []string
		for value != "" {
			end := min(len(value), pieceSize)
			for end < len(value) && end > pieceSize-utf8.UTFMax && !utf8.RuneStart(value[end]) {
				end--
			}
			name := "__awf_piece" + strconv.Itoa(len(pieces))
			text = assign(text, run.Variable{Name: name, Value: value[:end]})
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
func shellInvocation(shell []string, script run.Script, assignments []byte, hideCode bool) invocation {
	code := script.Code
	if hideCode {
		assignments = assign(assignments, run.Variable{Name: codeVariable, Value: "unset " + codeVariable + "; " + code})
		code = `eval "$` + codeVariable + `"`
	}
	if assignments != nil {
		code = prelude + code
	}
	argv := slices.DeleteFunc(shell, func(word string) bool { return word == "-" || word == "--" })
	argv = append(argv, "-c", "--", startGate+code)
	if script.File != "" {
		argv = append(argv, script.File)
	}
	return invocation{argv: argv, hidden: assignments, gated: true}
}

// copyInvocation runs a private copy of a script. It must be a real file, since some interpreters resolve
// their script's path, go by its ending, or open it again.
func (s *Supervisor) copyInvocation(interpreter []string, name, firstLine, body string, assignments []byte) (invocation, error) {
	dir, err := s.makeCopyDir()
	if err != nil {
		return invocation{}, systemFault(err)
	}
	if assignments != nil {
		body = prelude + body
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(firstLine+"\n"+body), 0o700); err != nil {
		_ = os.RemoveAll(dir)
		return invocation{}, systemFault(err)
	}
	return invocation{argv: append(interpreter, path), hidden: assignments, copyDir: dir}, nil
}

// makeCopyDir returns a new directory that the watcher removes if awf is killed.
func (s *Supervisor) makeCopyDir() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ensureWatcher(); err != nil {
		return "", err
	}
	// A logout or a cleaner of temporary files may have removed the directory during a long run.
	if err := os.MkdirAll(s.watcher.dir, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.watcher.dir, "")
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
