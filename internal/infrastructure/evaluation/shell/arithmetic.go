package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (w walker) index(index syntax.ArithmExpr) {
	if word, ok := index.(*syntax.Word); ok && strings.Contains(w.source, " -A") {
		w.paste(textOf(word), identifier("an array's key"))
		w.walk(word)
		return
	}
	w.arithmetic(index)
}

// arithmetic admits only integers, and keeps subscripts, which bash would run, out of the variables that it reads.
func (w walker) arithmetic(node syntax.Node) {
	if node == nil {
		return
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			w.paste(node.Value, integer())
			w.readByArithmetic(node.Value)
		case *syntax.SglQuoted:
			w.paste(node.Value, integer())
		case *syntax.ParamExp:
			w.readByArithmetic(w.variable(node))
			return !node.Length
		case *syntax.CmdSubst:
			w.substitution(node)
			return false
		}
		return true
	})
}

func (w walker) readByArithmetic(variable string) {
	w.follow(variable, "arithmetic", func(text string, _ bool) {
		w.restrict(text, without("a variable that arithmetic reads", "["))
	})
}
