package shellbind

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// walker reads the text of one shell. It finds the place of each mask, and records the assignments, handovers and sinks.
type walker struct {
	*binding
	source string
	// document is the text on standard input, if the script spells it out.
	document *inputDocument
	// fixedHorizon is the horizon of code that does not simply run from top to bottom, or nil.
	fixedHorizon *int
	// depth counts the pieces of code that are being read inside one another.
	depth int
	// offset is where the current statement of the outermost shell starts.
	offset int
	// level counts the shells around this one.
	level                 int
	seesVariables, export bool
	backquotes            int
}

// read parses and walks the text of one shell.
func (w walker) read(source string) {
	w.source = source
	file, err := w.trees.Get(source, parse)
	if err != nil {
		where := "shell text that does not parse (" + err.Error() + ")"
		w.markUnquotable(source, plain(where))
		w.restrict(source, plain(where), codeSink)
		return
	}
	for node := range syntax.Preorder(file) { // One function may call a later one.
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
			w.functions[function.Name.Value] = true
		}
	}
	w.walk(file)
	w.sources = append(w.sources, w)
}

// mark records the place of a mask, unless this shell has one for it.
func (w walker) mark(id int, q quoting, after string, constraints ...constraint) {
	if id < len(w.values) && len(w.values[id].places) == w.level {
		v := &w.values[id]
		v.places = append(v.places, place{q, w.seesVariables && q != verbatim, w.export, w.backquotes, after})
		v.constraints = append(v.constraints, constraints...)
	}
}

// markUnquotable records that the masks in text stand where no quoting works, so their values must satisfy a constraint.
func (w walker) markUnquotable(text string, rule constraint) {
	masks(text, func(id int, _, _ string) { w.mark(id, unquotable, "", rule) })
}

func (w walker) walk(node syntax.Node) { syntax.Walk(node, w.visit) }

func (w walker) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Comment:
		masks(node.Text, func(id int, _, _ string) { w.mark(id, comment, "") })
	case *syntax.Stmt:
		w.statement(node)
		return false
	case *syntax.WordIter:
		w.loopVariable(node)
		return false
	case *syntax.Subshell:
		// In text that only parses as POSIX, this is how bash's (( )) looks.
		if text := w.source[node.Pos().Offset():node.End().Offset()]; strings.HasPrefix(text, "((") {
			w.evaluate(text)
		}
	case *syntax.DeclClause:
		w.declaration(node)
		return false
	case *syntax.BinaryTest, *syntax.UnaryTest:
		return !w.test(node)
	case *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		w.arithmetic(node)
		return false
	case *syntax.Word:
		w.parts(node.Parts, operand)
		return false
	}
	return true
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

func (w walker) literal(text string, q quoting) {
	if q == operand {
		w.keepOneWord(text)
	}
	masks(text, func(id int, before, after string) {
		sign := ""
		if q != single && q != verbatim {
			sign = trailingSpecial(before)
		}
		// A shell that gets the value itself, and no reference, could find the end of the construct in it.
		canEndConstruct := q == verbatim && (w.level == 0 || w.backquotes > 0) ||
			!w.seesVariables && (q == fallback || q == pattern || q == regex)
		switch {
		case q <= listed && inSequence(before, after):
			w.mark(id, unquotable, "", integer())
		case q == ansi && sign == `\`, q != ansi && sign != "" && w.level > 0:
			w.mark(id, unquotable, "", identifier("an escape sequence or a variable's name"))
		case q == ansi:
			w.mark(id, q, "")
		case canEndConstruct:
			w.mark(id, q, sign, plain("a here-document or pattern that cannot be quoted"))
		default:
			w.mark(id, q, sign)
		}
	})
}

// trailingSpecial returns the backslash or dollar sign that ends text, unless it is escaped.
func trailingSpecial(text string) string {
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
	w.index(e.Param, e.Index)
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
			w.restrict(w.text(e.Exp.Word), without("a pattern in a here-document", `*?[\`), dataSink) // dash ignores the quotes there.
		}
	}
	for _, word := range words {
		if word != nil {
			w.parts(word.Parts, inside)
		}
	}
	if e.Param != nil {
		w.expansionEffects(e)
	}
}

// expansionEffects records what an expansion does besides yielding text.
func (w walker) expansionEffects(e *syntax.ParamExp) {
	content := reference(e.Param.Value)
	if e.Excl && !listsKeys(e) {
		w.useName(content)
	}
	switch {
	case e.Exp != nil && strings.Contains(e.Exp.Op.String(), "=") && e.Excl:
		w.assignTo(content, w.text(e.Exp.Word))
	case e.Exp != nil && strings.Contains(e.Exp.Op.String(), "="):
		w.assign(e.Param.Value, w.text(e.Exp.Word)+altered)
	case hasOperator(e, "Q"):
		w.handOver(content)
	case hasOperator(e, "P"), e.Flags != nil && strings.Contains(e.Flags.Value, "e"):
		w.restrict(w.expansionText(e), noSubstitution("an expansion that is expanded again"), dataSink)
	}
}

// test walks a part of [[ … ]] that evaluates or assigns text, and reports whether node is one.
func (w walker) test(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.UnaryTest:
		if word, ok := node.X.(*syntax.Word); ok && node.Op == syntax.TsVarSet {
			w.walk(word)
			w.useName(w.text(word))
			return true
		}
	case *syntax.BinaryTest:
		switch node.Op {
		case syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr:
			w.arithmetic(node)
			return true
		case syntax.TsReMatch:
			w.walk(node.X)
			if word, ok := node.X.(*syntax.Word); ok {
				w.assign("BASH_REMATCH", w.text(word)+altered)
			}
			if word, ok := node.Y.(*syntax.Word); ok {
				w.parts(word.Parts, regex)
			}
			return true
		}
	}
	return false
}
