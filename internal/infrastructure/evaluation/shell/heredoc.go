package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func isQuoted(delimiter *syntax.Word) bool {
	return delimiter.Lit() == "" || strings.Contains(delimiter.Lit(), `\`)
}

// document makes a quoted here-document with values into one that expands, with all its own text escaped.
func (w walker) document(r *syntax.Redirect) {
	if w.level > 0 && (!w.reach || isQuoted(r.Word)) {
		for node := range syntax.Preorder(r.Hdoc) {
			switch node := node.(type) {
			case *syntax.Lit:
				w.restrict(node.Value, inside(textOf(r.Word)))
			case *syntax.SglQuoted:
				w.restrict(node.Value, inside(textOf(r.Word)))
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
	start, delimiter := int(r.Hdoc.Pos().Offset()), textOf(r.Word)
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
