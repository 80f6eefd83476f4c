package domain

import (
	"path"
	"strings"
)

// IsPOSIXShell reports whether a program's name or path is that of a shell of the POSIX family, in any version.
func IsPOSIXShell(program string) bool {
	switch strings.TrimRight(path.Base(program), "-.0123456789") {
	case "sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "oksh", "pdksh", "yash", "posh":
		return true
	}
	return false
}

// InterpreterOf returns the name of the program that a script's #! line runs, past env, busybox and their options, or "".
func InterpreterOf(script string) string {
	line, _, _ := strings.Cut(script, "\n")
	line, found := strings.CutPrefix(line, "#!")
	if !found {
		return ""
	}
	for word := range strings.FieldsSeq(line) {
		name := path.Base(word)
		isWrapper := name == "env" || name == "busybox"
		isOption := word[0] == '-' || strings.Contains(word, "=")
		if !isWrapper && !isOption {
			return name
		}
	}
	return ""
}

// SingleQuoted returns text as one word of a POSIX shell, in which nothing is expanded.
func SingleQuoted(text string) string { return "'" + EscapeSingleQuotes(text) + "'" }

// EscapeSingleQuotes returns text as it must be written between single quotes.
func EscapeSingleQuotes(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }
