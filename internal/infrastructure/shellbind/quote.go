package shellbind

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// quoting is how a shell reads the text at a mask.
type quoting uint8

const (
	argument quoting = iota // bare, and no word if empty
	listed                  // bare, in a list of words
	operand                 // bare, and always one word
	pattern                 // bare in ${x#…} and its like
	regex                   // bare after =~
	single
	ansi     // in $'…'
	double   // in "…"
	fallback // in "${x:-…}"
	document // in a here-document that expands
	verbatim // in a here-document that does not
	comment
	unquotable // where no quoting works
)

// place is where a value stands for one shell.
type place struct {
	quoting quoting
	// seesVariables is set if this shell can see awf's variables, and export if only through the environment.
	seesVariables, export bool
	// backquotes counts the `…` around it.
	backquotes int
	// after is a backslash or dollar sign just before it, which would act on a reference.
	after string
}

// Escape returns text as one shell word, quoted only if it must be.
func Escape(text string) string {
	if text != "" && consistsOf(text, wordPunctuation) {
		return text
	}
	return domain.SingleQuoted(text)
}

func backslash(text, special string) string {
	for _, c := range `\` + special {
		text = strings.ReplaceAll(text, string(c), `\`+string(c))
	}
	return text
}

// write returns the code for a mask and the text before it. It works from the innermost shell outwards: the first
// that can see a variable gets a reference, and every other gets its inner shell's text as a literal.
func (b *binding) write(id int, before string) string {
	v := &b.values[id]
	inner := v.places[len(v.places)-1]
	words := b.words(v, inner.quoting)
	switch outer := v.places[0]; {
	case slices.ContainsFunc(v.places, func(p place) bool { return p.quoting == comment }):
		return before + "_"
	case outer.after == "$":
		before = strings.TrimSuffix(before, "$")
	case outer.after == `\`:
		before += "\n" // A line continuation uses the backslash up.
	}
	text, isData := "", true
	for level, p := range slices.Backward(v.places) {
		isData = isData && p.quoting != unquotable
		for i, word := range words {
			if level == 0 && (p.after == "$" || p.after != "" && p.quoting > regex) && i == 0 {
				word = p.after + word
			}
			if isData && p.seesVariables {
				words[i] = p.reference(b.addVariable(v, word, p.export))
			} else {
				words[i] = p.literal(word)
			}
		}
		text = strings.Join(words, " ")
		if len(words) == 0 && p.seesVariables {
			text = b.addVariable(v, "", p.export) // Unquoted, it is no word but keeps the syntax whole.
		}
		for range p.backquotes {
			text = backslash(text, "`")
		}
		words, isData = []string{text}, isData && !p.seesVariables
	}
	return before + text
}

// show returns a value as a person would have quoted it in its place, so that what is approved reads as what runs.
func (b *binding) show(id int, before string) string {
	v := &b.values[id]
	switch quoting := v.places[0].quoting; {
	case quoting == single:
		return before + domain.EscapeSingleQuotes(v.Text)
	case quoting == double || quoting == fallback:
		return before + backslash(v.Text, "\"$`")
	case quoting > operand || quoting == listed && v.Kind == Data || v.Kind == Words:
		return before + v.Text
	case v.Kind == Word:
		return before + Escape(v.Text)
	case strings.TrimRight(v.Text, "\n") == "":
		return before
	}
	return before + Escape(strings.TrimRight(v.Text, "\n"))
}

// words checks a value against its constraints, and returns the words that it makes.
func (b *binding) words(v *value, q quoting) []string {
	text := v.Text
	if q <= regex && v.Kind != Word || slices.ContainsFunc(v.constraints, func(rule constraint) bool { return !rule.allows(text) }) {
		text = strings.TrimRight(text, "\n")
	}
	words, split := []string{text}, q == listed && v.Kind == Data || q <= listed && v.Kind == Words
	if split && v.List != nil {
		words = slices.Clone(v.List)
	} else if split {
		words = strings.Fields(text)
	}
	for _, rule := range v.constraints {
		if v.Kind != Path && slices.ContainsFunc(words, func(word string) bool { return !rule.allows(word) }) {
			b.fail(v.Offset, "this value %s", rule.refusal())
		}
	}
	switch {
	case split:
	case q <= listed && text == "" && v.Kind != Word:
		return nil
	case q == argument && v.Kind == Data && strings.ContainsAny(text, " \t\n"):
		b.script.FailureHint = "a value with spaces was passed as one word; write {{words …}} to split it"
	}
	return words
}

const (
	// exportChunk keeps an environment variable under Linux's 128 KiB.
	exportChunk = 96 << 10
	// maxExported leaves room in macOS's 1 MiB for all of a program's arguments and environment.
	maxExported = 768 << 10
)

// addVariable adds variables that hold text, and returns their unquoted expansion.
func (b *binding) addVariable(v *value, text string, export bool) string {
	prefix, size := "_awf", len(text)
	if export {
		b.exported += size
		if b.exported > maxExported {
			b.fail(v.Offset, "an inner shell can be given at most %d KiB of values; pass a file, such as OutputPath", maxExported>>10)
		}
		prefix, size = "_awfx", min(size, exportChunk)
		for size < len(text) && size > exportChunk-utf8.UTFMax && !utf8.RuneStart(text[size]) {
			size--
		}
	}
	name := prefix + strconv.Itoa(len(b.script.Variables))
	b.script.Variables = append(b.script.Variables, run.Variable{Name: name, Value: text[:size], Export: export})
	if size < len(text) && b.err == nil {
		b.exported -= len(text) - size
		return "${" + name + "}" + b.addVariable(v, text[size:], export)
	}
	return "${" + name + "}"
}

func (p place) reference(expansion string) string {
	switch p.quoting {
	case regex, double, fallback, document:
		return expansion
	case single:
		return `'"` + expansion + `"'`
	case ansi:
		return `'"` + expansion + `"$'`
	default:
		return `"` + expansion + `"`
	}
}

func (p place) literal(text string) string {
	switch p.quoting {
	case unquotable, verbatim:
		return text
	case double, fallback:
		return backslash(text, "$`\"")
	case document:
		return backslash(text, "$`")
	case single:
		return "'" + domain.SingleQuoted(text) + "'"
	case ansi:
		return "'" + domain.SingleQuoted(text) + "$'"
	case argument:
		return Escape(text)
	default:
		return domain.SingleQuoted(text)
	}
}
