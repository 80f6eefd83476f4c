package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxShells is how deep eval and sh -c may nest before a value is no longer followed into them.
const maxShells = 8

// walker finds the places of the masks in the text of one shell.
type walker struct {
	*binding
	source string
	// function is the one whose body this is.
	function string
	// level counts the shells around this one.
	level         int
	reach, export bool
	backquotes    int
}

func (w walker) read(source string) {
	if !strings.Contains(source, maskStart) {
		return
	}
	if w.level > maxShells {
		w.paste(source, plain("shell text that is nested too deep"))
		return
	}
	w.source = source
	file, err := w.trees.Get(source, parse)
	if err != nil {
		w.paste(source, plain("shell text that does not parse ("+err.Error()+")"))
		return
	}
	if strings.Contains(source, "(") || strings.Contains(source, "function") { // One function may call a later one.
		for node := range syntax.Preorder(file) {
			if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
				w.functions[function.Name.Value] = true
			}
		}
	}
	w.walk(file)
	w.paste(source, identifier("a name or a pattern list"))
}

// mark records the place of a mask, unless this shell has one for it.
func (w walker) mark(id int, q quoting, after string, limits ...limit) {
	if id < len(w.values) && len(w.values[id].places) == w.level {
		v := &w.values[id]
		v.places = append(v.places, place{q, w.reach && q != verbatim, w.export, w.backquotes, after})
		v.limits = append(v.limits, limits...)
	}
}

func (w walker) paste(text string, l limit) {
	masks(text, func(id int, _, _ string) { w.mark(id, pasted, "", l) })
}

func (w walker) restrict(text string, l limit) {
	masks(text, func(id int, _, _ string) { w.values[id].limits = append(w.values[id].limits, l) })
}

func (w walker) walk(node syntax.Node) { syntax.Walk(node, w.visit) }

func (w walker) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Comment:
		masks(node.Text, func(id int, _, _ string) { w.mark(id, comment, "") })
	case *syntax.Stmt:
		w.statement(node)
	case *syntax.CallExpr:
		w.call(node)
		return false
	case *syntax.FuncDecl:
		if node.Name != nil {
			w.function = node.Name.Value
		}
		w.walk(node.Body)
		return false
	case *syntax.WordIter:
		for _, item := range node.Items {
			w.assign(node.Name.Value, item)
			w.parts(item.Parts, listed)
		}
		return false
	case *syntax.ArrayElem:
		w.index(node.Index)
		if node.Value != nil && node.Index == nil {
			w.parts(node.Value.Parts, listed)
			return false
		}
	case *syntax.Assign:
		w.index(node.Index)
		if node.Name != nil {
			w.assign(node.Name.Value, assignedWords(node)...)
		}
	case *syntax.DeclClause:
		w.declaration(node)
	case *syntax.Redirect:
		if node.Hdoc != nil {
			w.document(node)
			return false
		}
	case *syntax.BinaryTest, *syntax.UnaryTest:
		w.test(node)
	case *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		w.arithmetic(node)
		return false
	case *syntax.Word:
		w.parts(node.Parts, operand)
		return false
	}
	return true
}

func assignedWords(assign *syntax.Assign) []*syntax.Word {
	words := []*syntax.Word{assign.Value}
	if assign.Array != nil {
		for _, element := range assign.Array.Elems {
			words = append(words, element.Value)
		}
	}
	return slices.DeleteFunc(words, func(word *syntax.Word) bool { return word == nil })
}

func (w walker) parts(parts []syntax.WordPart, q quoting) {
	// The parser may cut one run of plain text into several parts.
	var run strings.Builder
	for _, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			run.WriteString(literal.Value)
			continue
		}
		w.literal(run.String(), q)
		run.Reset()
		switch part := part.(type) {
		case *syntax.SglQuoted:
			switch {
			case q == fallback:
				w.literal(part.Value, q)
			case part.Dollar:
				w.literal(part.Value, ansi)
			default:
				w.literal(part.Value, single)
			}
		case *syntax.DblQuoted:
			w.parts(part.Parts, double)
		case *syntax.ParamExp:
			w.expansion(part, q)
		case *syntax.ArithmExp:
			w.arithmetic(part)
		default:
			w.substitution(part)
		}
	}
	w.literal(run.String(), q)
}

func (w walker) substitution(node syntax.Node) {
	if command, ok := node.(*syntax.CmdSubst); ok && command.Backquotes {
		w.backquotes++
	}
	w.walk(node)
}

func (w walker) literal(text string, q quoting) {
	masks(text, func(id int, before, after string) {
		sign := ""
		if q != single && q != verbatim {
			sign = activeSign(before)
		}
		// A shell that gets the value itself, and no reference, could find the end of the construct in it.
		exposed := q == verbatim && (w.level == 0 || w.backquotes > 0) || !w.reach && (q == fallback || q == pattern || q == regex)
		switch {
		case q <= listed && inSequence(before, after):
			w.mark(id, pasted, "", integer())
		case q == ansi && sign == `\`, q != ansi && sign != "" && w.level > 0:
			w.mark(id, pasted, "", identifier("an escape sequence or a variable's name"))
		case q == ansi:
			w.mark(id, q, "")
		case exposed:
			w.mark(id, q, sign, plain("a here-document or pattern that cannot be quoted"))
		default:
			w.mark(id, q, sign)
		}
	})
}

// activeSign returns the backslash or dollar sign that ends text, unless it is escaped.
func activeSign(text string) string {
	rest, dollar := strings.CutSuffix(text, "$")
	escaped := (len(rest)-len(strings.TrimRight(rest, `\`)))%2 == 1
	if dollar != escaped {
		return text[len(text)-1:]
	}
	return ""
}

// inSequence recognises the bounds of {1..9}, which bash reads before it expands variables.
func inSequence(before, after string) bool {
	opened := before == ".." || strings.Contains(before, "{") && strings.HasSuffix(before, "..")
	return opened && (strings.HasPrefix(after, "}") || strings.HasPrefix(after, "..")) ||
		strings.HasSuffix(before, "{") && strings.HasPrefix(after, "..")
}

func (w walker) expansion(e *syntax.ParamExp, q quoting) {
	w.index(e.Index)
	if e.Slice != nil {
		w.arithmetic(e.Slice.Offset)
		w.arithmetic(e.Slice.Length)
	}
	var words []*syntax.Word
	inside := pattern
	if e.Repl != nil {
		words = append(words, e.Repl.Orig, e.Repl.With)
	}
	if e.Exp != nil {
		words = append(words, e.Exp.Word)
		if q >= double && strings.ContainsAny(e.Exp.Op.String(), "-=?+") {
			inside = fallback
		} else if q == document {
			w.restrict(textOf(e.Exp.Word), without("a pattern in a here-document", `*?[\`)) // dash ignores the quotes there.
		}
	}
	for _, word := range words {
		if word != nil {
			w.parts(word.Parts, inside)
		}
	}
}

func (w walker) test(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.UnaryTest:
		if word, ok := node.X.(*syntax.Word); ok && node.Op == syntax.TsVarSet {
			w.restrict(textOf(word), variableName())
		}
	case *syntax.BinaryTest:
		switch node.Op {
		case syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr:
			w.arithmetic(node)
		case syntax.TsReMatch:
			if word, ok := node.Y.(*syntax.Word); ok {
				w.parts(word.Parts, regex)
			}
		}
	}
}

func (w walker) declaration(clause *syntax.DeclClause) {
	flags := ""
	for _, arg := range clause.Args {
		text := textOf(arg.Value)
		switch {
		case arg.Name == nil && strings.HasPrefix(text, "-"):
			flags += text
		case arg.Name == nil && arg.Value != nil:
			if clause.Variant.Value != "export" {
				w.restrict(text, variableName())
			}
			w.parts(arg.Value.Parts, argument)
		case strings.Contains(flags, "i") && arg.Name != nil:
			w.restrict(text, integer())
			w.arithmetic(arg.Name)
		case strings.ContainsAny(flags, "aAn"):
			w.restrict(text, variableName())
		}
	}
}
