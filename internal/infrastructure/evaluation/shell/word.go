package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for the result of an expansion in the text of a word.
const unknown = "\ufdd2"

// textOf returns a word without its quotes, as the program that gets it sees it.
func textOf(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return unquote(word.Parts, "")
}

// unquote takes a backslash as an escape before the given characters, or before any if there are none.
func unquote(parts []syntax.WordPart, escapable string) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i, s := 0, part.Value; i < len(s); i++ {
				if s[i] == '\\' && i+1 < len(s) && (escapable == "" || strings.IndexByte(escapable, s[i+1]) >= 0) {
					i++
				}
				text.WriteByte(s[i])
			}
		case *syntax.SglQuoted:
			if part.Dollar {
				text.WriteString(strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\'`, "'", `\"`, `"`, `\\`, `\`).Replace(part.Value))
			} else {
				text.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			text.WriteString(unquote(part.Parts, "$`\"\\"))
		case *syntax.ParamExp:
			if text.WriteString(unknown); part.Exp != nil && strings.ContainsAny(part.Exp.Op.String(), "-=+") {
				text.WriteString(textOf(part.Exp.Word))
			}
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}
