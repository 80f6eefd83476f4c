package shellbind

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// namesIn returns the parts of text that could name a variable.
func namesIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r > 'z' || !consistsOf(string(r), "_") })
}

// text returns words without their quotes, as the program that gets them sees them, with spaces between.
func (w walker) text(words ...*syntax.Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		if word != nil {
			texts[i] = w.unquote(word.Parts, "")
		}
	}
	return strings.Join(texts, " ")
}

// withValues returns the texts of words with their values in place.
func (w walker) withValues(words ...*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = substitute(w.text(word), func(id int, before string) string {
			return before + strings.TrimRight(w.values[id].Text, "\n")
		})
	}
	return texts
}

// unquote takes a backslash as an escape before the given characters, or before any if there are none.
func (w walker) unquote(parts []syntax.WordPart, escapable string) string {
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
			text.WriteString(w.unquote(part.Parts, "$`\"\\"))
		case *syntax.ParamExp:
			text.WriteString(w.expansionText(part))
		case *syntax.ArithmExp:
			text.WriteString(altered)
		case *syntax.CmdSubst:
			text.WriteString(w.outputText(part))
		default:
			text.WriteString(reference(tainted))
		}
	}
	return text.String()
}

// factCommands print a fact, such as a count or a path, and repeat no text other than their arguments.
var factCommands = []string{
	"date", "seq", "expr", "basename", "dirname", "mktemp", "nproc", "uname", "id", "whoami", "hostname", "ssh-agent", "wc", "which",
	"command -v", "grep -c", "git rev-parse", "git rev-list --count",
}

// outputText returns what $(…) yields, which is tainted unless one of the reporters prints it.
func (w walker) outputText(substitution *syntax.CmdSubst) string {
	if len(substitution.Stmts) != 1 {
		return reference(tainted)
	}
	last := substitution.Stmts[0].Cmd
	if pipe, ok := last.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
		last = pipe.Y.Cmd
	}
	call, ok := last.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || w.functions[call.Args[0].Lit()] {
		return reference(tainted)
	}
	line := w.text(call.Args...)
	switch {
	case len(call.Args) > 2 && call.Args[0].Lit() == "printf" && strings.TrimSpace(w.text(call.Args[1])) == "%q":
		return reference(shellQuoted)
	case slices.ContainsFunc(factCommands, func(prefix string) bool { return strings.HasPrefix(line+" ", prefix+" ") }):
		return altered + dynamicText(line) + w.globbed(call.Args...)
	}
	return reference(tainted)
}

func (w walker) expansionText(e *syntax.ParamExp) string {
	switch {
	case e.Length:
		return altered
	case e.Param == nil, e.Excl && !listsKeys(e):
		return reference(tainted) + reference(allVariables)
	case hasOperator(e, "Q"):
		return reference(shellQuoted)
	}
	text := reference(e.Param.Value)
	switch {
	case e.Repl != nil:
		return text + altered + w.text(e.Repl.With)
	case e.Exp != nil && strings.Contains(e.Exp.Op.String(), "+"):
		return altered + w.text(e.Exp.Word)
	case e.Exp != nil && strings.ContainsAny(e.Exp.Op.String(), "-="):
		return text + w.text(e.Exp.Word)
	case e.Exp != nil || e.Slice != nil:
		return text + altered
	}
	return text
}

// listsKeys tells ${!array[@]} from an indirection.
func listsKeys(e *syntax.ParamExp) bool {
	index, ok := e.Index.(*syntax.Word)
	return ok && oneOf(index.Lit(), "@ *")
}

// hasOperator recognises ${name@Q} and its like.
func hasOperator(e *syntax.ParamExp, letter string) bool {
	return e.Exp != nil && e.Exp.Op == syntax.OtherParamOps && e.Exp.Word != nil && e.Exp.Word.Lit() == letter
}

// unquoted returns the text of the expansions in a word that the shell splits into more words.
func (w walker) unquoted(word *syntax.Word) (text string) {
	for _, part := range word.Parts {
		switch part.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			text += w.unquote([]syntax.WordPart{part}, "")
		}
	}
	return text
}

func wordsOf(text string) (words []*syntax.Word) {
	for field := range strings.FieldsSeq(text) {
		words = append(words, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: field}}})
	}
	return words
}
