package shellbind

import (
	"cmp"
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"awf/internal/domain"
)

// replaceBashSource lets an interpolated bash script find its neighbours. It is not run from its file, so only $0 can name that.
func replaceBashSource(script string) string {
	if !strings.HasPrefix(script, "#!") || !strings.Contains(script, "BASH_SOURCE") || foreignInterpreter(script) != "" {
		return script
	}
	file, err := parse(script)
	if err != nil {
		return script
	}
	var edits []edit
	for node := range syntax.Preorder(file) {
		if e, ok := node.(*syntax.ParamExp); ok && e.Param != nil {
			start := int(e.Param.Pos().Offset())
			if e.Index == nil && e.Param.Value == "BASH_SOURCE" {
				edits = append(edits, edit{start, start + len("BASH_SOURCE"), "0"})
			} else if strings.HasPrefix(script[start:], "BASH_SOURCE[0]") {
				edits = append(edits, edit{start, start + len("BASH_SOURCE[0]"), "0"})
			}
		}
	}
	return applyEdits(script, edits)
}

// foreignInterpreter returns the interpreter that a script's #! line names, or "" if the script is for a POSIX shell.
func foreignInterpreter(script string) string {
	interpreter := domain.InterpreterOf(script)
	if !strings.HasPrefix(script, "#!") || domain.IsPOSIXShell(interpreter) {
		return ""
	}
	return cmp.Or(interpreter, "an unknown interpreter")
}

// parse accepts the syntax of any shell that may run the text.
func parse(text string) (file *syntax.File, first error) {
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX, syntax.LangZsh} {
		file, err := syntax.NewParser(syntax.Variant(language), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
		if err == nil {
			return file, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// Check returns the first syntax error in a script, or nil. It puts a letter in place of each value.
func Check(pieces []Piece) *Error {
	for i, piece := range pieces {
		if piece.Kind != Code {
			pieces[i] = Piece{Text: "x", Offset: piece.Offset}
		}
	}
	text := Join(pieces)
	if foreignInterpreter(text) != "" {
		return nil
	}
	_, err := parse(text)
	parseError, ok := errors.AsType[syntax.ParseError](err)
	if !ok {
		return nil
	}
	offset := int(parseError.Pos.Offset())
	for ; len(pieces) > 1 && offset >= len(pieces[0].Text); pieces = pieces[1:] {
		offset -= len(pieces[0].Text)
	}
	return &Error{int(pieces[0].Offset) + offset, parseError.Text}
}
