package shellbind

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// assign records that a variable is given text, which was written as words.
func (w walker) assign(name, text string, words ...*syntax.Word) {
	w.assignments[name] = append(w.assignments[name], &assignment{text: text, words: words, level: w.level, horizon: w.horizon()})
	switch {
	case oneOf(name, "PS0 PS1 PS2 PS4 PROMPT_COMMAND BASH_ENV"):
		w.restrict(text, plainWord("the variable "+name), codeSink)
	case oneOf(name, "RANDOM SRANDOM OPTIND HISTCMD SECONDS"):
		w.evaluate(text)
	}
}

// latest returns the last assignment to a variable so far, looking through copies, or nil.
func (w walker) latest(name string) *assignment {
	for range maxDepth {
		all := w.assignments[name]
		if len(all) == 0 {
			break
		}
		last := all[len(all)-1]
		source, isCopy := soleReference(last.text)
		if !isCopy {
			return last
		}
		name = source
	}
	return nil
}

// assignTo gives text to a variable whose name is itself text, as that of read is. bash evaluates a subscript in it.
func (w walker) assignTo(name, text string) {
	base, subscript, _ := strings.Cut(strings.TrimSuffix(name, "+"), "[")
	w.useName(name)
	if !isLiteral(base) {
		base = anyVariable
	}
	w.assign(base, text+altered+subscript)
}

// useName restricts text that the shell takes for a variable's name.
func (w walker) useName(name string) {
	base, subscript, _ := strings.Cut(name, "[")
	w.restrict(dynamicText(base), operandOf("a variable's name"), codeSink)
	w.evaluate(subscript)
}

func (w walker) assignment(a *syntax.Assign) {
	if a.Name == nil {
		return
	}
	name, words, keys := a.Name.Value, []*syntax.Word{a.Value}, w.index(a.Name, a.Index)
	if a.Array != nil {
		words = nil
		for _, element := range a.Array.Elems {
			keys += w.index(a.Name, element.Index)
			if element.Value != nil && element.Index == nil {
				w.parts(element.Value.Parts, listed)
			} else if element.Value != nil {
				w.walk(element.Value)
			}
			words = append(words, element.Value)
		}
	} else if a.Value != nil {
		w.walk(a.Value)
	}
	words = slices.DeleteFunc(words, func(word *syntax.Word) bool { return word == nil })
	w.arrays[name] = w.arrays[name] || a.Array != nil || a.Index != nil
	if a.Append || a.Index != nil {
		keys += reference(name)
	}
	w.assign(name, keys+w.text(words...)+w.globbed(words...), words...)
}

// globbed returns the file names that words may expand to.
func (w walker) globbed(words ...*syntax.Word) string {
	for _, word := range words {
		for _, part := range word.Parts {
			if literal, ok := part.(*syntax.Lit); ok && strings.ContainsAny(literal.Value, "*?") {
				return reference(tainted)
			}
		}
	}
	return ""
}

func (w walker) loopVariable(loop *syntax.WordIter) {
	if !loop.InPos.IsValid() {
		w.assign(loop.Name.Value, reference(tainted))
	}
	for _, item := range loop.Items {
		w.parts(item.Parts, listed)
		w.assign(loop.Name.Value, w.text(item)+w.globbed(item), item)
	}
}

// declaration walks declare, local, export and their like.
func (w walker) declaration(clause *syntax.DeclClause) {
	flags, operands := "", 0
	for _, arg := range clause.Args {
		text := w.text(arg.Value)
		switch {
		case arg.Name != nil:
			w.associative[arg.Name.Value] = w.associative[arg.Name.Value] || strings.Contains(flags, "A")
			w.assignment(arg)
			w.declare(arg.Name.Value, flags, text)
			if clause.Variant.Value == "export" || strings.Contains(flags, "x") {
				w.handOver(reference(arg.Name.Value))
			}
			operands++
		case arg.Value != nil && strings.HasPrefix(text, "-") && isLiteral(text):
			flags += text
		case arg.Value != nil:
			w.parts(arg.Value.Parts, argument)
			w.declareText(clause.Variant.Value, flags, text)
			operands++
		}
	}
	if operands == 0 || strings.Contains(flags, "p") {
		w.handOver(reference(allVariables))
	}
}

// declareText handles an operand that is only split into name and value when the command runs.
func (w walker) declareText(command, flags, text string) {
	name, value, assigns := strings.Cut(text, "=")
	if command == "export" && flags == "" && !isLiteral(name) { // It takes no subscript.
		w.assign(anyVariable, text)
		return
	}
	if !assigns {
		value = dynamicText(text)
	}
	w.declare(name, flags, value)
	w.assignTo(name, value)
}

// declare applies the attributes under which the shell evaluates what a variable is given.
func (w walker) declare(name, flags, value string) {
	w.arrays[name] = w.arrays[name] || strings.ContainsAny(flags, "aA")
	if w.arrays[name] || !isLiteral(name) {
		w.restrict(value, without("the declaration of an array", "$`\\("), dataSink)
	}
	if strings.Contains(flags, "i") {
		w.evaluate(name)
	}
	if strings.Contains(flags, "n") { // It is another name for some variable, in both directions.
		w.useName(value)
		w.assign(anyVariable, reference(name))
		w.assign(name, reference(allVariables))
		if value == "" {
			w.useName(reference(name))
		}
	}
}
