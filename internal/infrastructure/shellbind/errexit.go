package shellbind

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Without "command", a shell that lacks pipefail would exit at these.
const (
	pipefailOn  = "command set -o pipefail 2>/dev/null; "
	pipefailOff = "command set +o pipefail 2>/dev/null || :; "
)

// StopAtFailure returns shell text that ends at its first failing command. Its lines keep their numbers.
// A script that starts with #! stays as it is.
func StopAtFailure(code string) string {
	if strings.HasPrefix(code, "#!") {
		return code
	}
	return pipefailOn + "set -e; " + enforceNegations(code)
}

// enforceNegations rewrites each "! command" that nothing tests, because set -e ignores the failure of such a command.
func enforceNegations(code string) string {
	if !strings.Contains(code, "!") {
		return code
	}
	file, err := parse(code)
	if err != nil {
		return code // The shell reports the syntax error.
	}
	var edits []edit
	tested := map[syntax.Node]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		if tested[node] {
			return false
		}
		for _, condition := range conditionsOf(node) {
			tested[condition] = true
		}
		stmt, ok := node.(*syntax.Stmt)
		if !ok || !stmt.Negated || stmt.Background {
			return true
		}
		before, after := "{ ", " || false; }"
		if _, isPipe := stmt.Cmd.(*syntax.BinaryCmd); isPipe {
			// In "! git log | grep -q WIP", a match cuts the first command off. Under pipefail, that would count as no match.
			// The braces stay, because a parenthesis right after another would start arithmetic.
			before += "( " + pipefailOff
			after = " )" + after
		}
		start, end := int(stmt.Pos().Offset()), endOf(stmt)
		edits = append(edits, edit{start, start, before}, edit{end, end, after})
		return false
	})
	return applyEdits(code, edits)
}

// conditionsOf returns the statements whose exit code a node tests.
func conditionsOf(node syntax.Node) []*syntax.Stmt {
	switch node := node.(type) {
	case *syntax.IfClause:
		return node.Cond
	case *syntax.WhileClause:
		return node.Cond
	case *syntax.BinaryCmd:
		if node.Op == syntax.AndStmt || node.Op == syntax.OrStmt {
			return []*syntax.Stmt{node.X}
		}
	}
	return nil
}

// endOf returns the offset after a statement's last word. Unlike Stmt.End, it leaves out a semicolon and the text of a here-document.
func endOf(stmt *syntax.Stmt) (end int) {
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok {
		end = endOf(pipe.Y)
	} else if stmt.Cmd != nil {
		end = int(stmt.Cmd.End().Offset())
	}
	for _, redirect := range stmt.Redirs {
		end = max(end, int(redirect.Word.End().Offset()))
	}
	return end
}
