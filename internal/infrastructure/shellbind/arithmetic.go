package shellbind

import "mvdan.cc/sh/v3/syntax"

// index walks a subscript. It returns the text of a key, which the array then holds.
func (w walker) index(array *syntax.Lit, index syntax.ArithmExpr) string {
	if word, ok := index.(*syntax.Word); ok && array != nil && w.associative[array.Value] {
		w.markUnquotable(w.text(word), identifier("an array's key"))
		w.walk(word)
		return w.text(word)
	}
	w.arithmetic(index)
	return ""
}

// arithmetic admits only integers as values, and restricts what its expansions and variables may hold.
func (w walker) arithmetic(node syntax.Node) {
	if node == nil {
		return
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		word, ok := node.(*syntax.Word)
		if ok {
			w.markUnquotable(w.text(word), integer())
			w.walk(word)
			w.evaluate(w.text(word))
		}
		return !ok
	})
}

// evaluate restricts text that the shell evaluates as arithmetic, where bash runs the commands in a subscript.
func (w walker) evaluate(text string) {
	if text != "" {
		w.restrict(text, operandOf("arithmetic"), arithmeticSink)
	}
}
