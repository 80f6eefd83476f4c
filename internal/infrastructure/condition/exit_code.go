package condition

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"awf/internal/domain/run"
)

// A failure without an exit code has the ExitCode -1, which "ExitCode <= 1" would take for a good one.
// This file finds such comparisons, and has -1 count as the highest code in them.

const highestExitCode = 255

// findRankedExitCodes returns each ExitCode that is compared by size, unless the comparison asks for its sign.
func findRankedExitCodes(root ast.Node) map[ast.Node]bool {
	found := map[ast.Node]bool{}
	ast.Find(root, func(node ast.Node) bool {
		test, ok := node.(*ast.BinaryNode)
		if !ok || !slices.Contains([]string{"<", "<=", ">", ">="}, test.Operator) {
			return false
		}
		// "a < b" and "a >= b" divide the numbers just below b, and the other two operators just below a.
		isBelowRight := test.Operator == "<" || test.Operator == ">="
		if isExitCode(test.Left) && !asksForSign(test.Right, isBelowRight) {
			found[test.Left] = true
		}
		if isExitCode(test.Right) && !asksForSign(test.Left, !isBelowRight) {
			found[test.Right] = true
		}
		return false
	})
	return found
}

func isExitCode(node ast.Node) bool {
	field, ok := node.(*ast.MemberNode)
	if !ok {
		return false
	}
	name, ok := field.Property.(*ast.StringNode)
	return ok && stateOfField(field) != nil && slices.Contains([]string{"ExitCode", "exit_code", "exitcode"}, name.Value)
}

// asksForSign reports whether a comparison with this limit tells -1 from all other codes, as "< 0" and "<= -1" do.
func asksForSign(limit ast.Node, dividesBelowLimit bool) bool {
	switch limit := limit.(type) {
	case *ast.IntegerNode:
		return limit.Value == 0 && dividesBelowLimit
	case *ast.UnaryNode:
		return limit.Operator == "-"
	}
	return false
}

func rankExitCode(code Value) Value {
	if code == run.NoExitCode {
		return highestExitCode
	}
	return code
}
