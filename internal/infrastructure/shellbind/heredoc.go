package shellbind

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func isQuoted(delimiter *syntax.Word) bool {
	return delimiter.Lit() == "" || strings.Contains(delimiter.Lit(), `\`)
}

// hereText returns the text of a here-document or here-string.
func (w walker) hereText(r *syntax.Redirect) string {
	switch {
	case r.Op == syntax.WordHdoc:
		return w.text(r.Word)
	case r.Hdoc == nil:
		return ""
	case isQuoted(r.Word):
		return r.Hdoc.Lit()
	}
	return w.unquote(r.Hdoc.Parts, "$`\\")
}

// inputDocument is a here-document or here-string on standard input, with the level of the shell that expands it.
type inputDocument struct {
	*handover
	level int
}

// hereDocument makes a quoted here-document with values into one that expands, with all its own text escaped.
func (w walker) hereDocument(r *syntax.Redirect) {
	if w.level > 0 && (!w.seesVariables || isQuoted(r.Word)) {
		for node := range syntax.Preorder(r.Hdoc) {
			switch node := node.(type) {
			case *syntax.Lit:
				w.restrict(node.Value, insideHereDocument(w.text(r.Word)), dataSink)
			case *syntax.SglQuoted:
				w.restrict(node.Value, insideHereDocument(w.text(r.Word)), dataSink)
			}
		}
	}
	if !isQuoted(r.Word) {
		w.parts(r.Hdoc.Parts, document)
		return
	}
	body := r.Hdoc.Lit()
	if !strings.Contains(body, maskStart) {
		return
	}
	start, delimiter := int(r.Hdoc.Pos().Offset()), w.text(r.Word)
	end := start + len(body)
	if w.level > 0 || w.backquotes > 0 || !strings.HasPrefix(w.source[start:], body+delimiter) {
		w.literal(body, verbatim)
		return
	}
	fresh := "AWF_END"
	for strings.Contains(body, fresh) {
		fresh += "_"
	}
	w.edits = append(w.edits,
		edit{int(r.Word.Pos().Offset()), int(r.Word.End().Offset()), fresh},
		edit{start, end + len(delimiter), backslash(body, "$`") + fresh})
	masks(body, func(id int, _, _ string) { w.mark(id, document, "") })
}
