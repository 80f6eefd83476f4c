package condition

import (
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/infrastructure/template"
	"awf/internal/infrastructure/values"
)

// parameterize returns an interpolated condition with a reference in place of each value, in string literals too.
func parameterize(pieces []shellbind.Piece) (source string, arguments []Value) {
	var code strings.Builder
	quote, escaped := "", false
	for _, piece := range pieces {
		if piece.Kind != shellbind.Code {
			name, text := "$values["+strconv.Itoa(len(arguments))+"]", strings.TrimRight(piece.Text, "\n")
			var value Value = values.LooseText{Text: text}
			switch {
			case quote != "":
				name, value = quote+"+"+name+"+"+quote, text
			case piece.List != nil:
				value, _ = domain.ParseJSON(text)
			case text == "":
				value = values.Unset{}
			}
			code.WriteString(name)
			arguments = append(arguments, value)
			continue
		}
		for _, r := range piece.Text {
			switch c := string(r); {
			case quote == "" && strings.ContainsRune("'\"`", r):
				code.WriteString("(" + c)
				quote = c
			case c == quote && !escaped:
				code.WriteString(c + ")")
				quote = ""
			default:
				code.WriteString(c)
			}
			escaped = r == '\\' && !escaped && quote != "`"
		}
	}
	return code.String(), arguments
}

// valuesWhere returns the set of the indices that parameterize gives to the printed values that pass a test.
func valuesWhere(r template.Result, test func(printed Value) bool) values.Object {
	indices, count := values.Object{}, 0
	for _, piece := range r.Pieces {
		if piece.Kind == shellbind.Code {
			continue
		}
		if test(r.Placeholders[piece.Offset]) {
			indices[strconv.Itoa(count)] = true
		}
		count++
	}
	return indices
}
