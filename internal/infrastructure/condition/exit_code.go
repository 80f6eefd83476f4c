package condition

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/infrastructure/values"
)

// A failure without an exit code has the ExitCode -1, which "ExitCode <= 1" would take for a good one.
// This file finds such comparisons, and has -1 count as the highest code in them.

const highestExitCode = 255

var exitCodeSpellings = []string{"ExitCode", "exit_code", "exitcode"}

// exitCodeAction matches the start of a text at a template action that only prints an ExitCode.
var exitCodeAction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\{\{-?\s*)?(\([^}]*\)|[^\s}]*)\.(` + strings.Join(exitCodeSpellings, "|") + `)[\s-]*\}\}`)
})

// findRankedExitCodes returns each ExitCode and interpolated value in a <, <=, > or >=, unless the comparison asks for its sign.
func findRankedExitCodes(root ast.Node) map[ast.Node]bool {
	found := map[ast.Node]bool{}
	ast.Find(root, func(node ast.Node) bool {
		test, ok := node.(*ast.BinaryNode)
		if !ok || !slices.Contains([]string{"<", "<=", ">", ">="}, test.Operator) {
			return false
		}
		// "a < b" and "a >= b" divide the numbers just below b, and the other two operators just below a.
		isBelowRight := test.Operator == "<" || test.Operator == ">="
		if mayBeExitCode(test.Left) && !asksForSign(test.Right, isBelowRight) {
			found[test.Left] = true
		}
		if mayBeExitCode(test.Right) && !asksForSign(test.Left, !isBelowRight) {
			found[test.Right] = true
		}
		return false
	})
	return found
}

func mayBeExitCode(node ast.Node) bool {
	value, ok := node.(*ast.MemberNode)
	return ok && isMemberOf(value, "$values") || isExitCode(node)
}

// isExitCode also follows "?.", "??" and int, which pass a code on as it is.
func isExitCode(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.ChainNode:
		return isExitCode(node.Node)
	case *ast.BinaryNode:
		return node.Operator == "??" && (isExitCode(node.Left) || isExitCode(node.Right))
	case *ast.BuiltinNode:
		return node.Name == "int" && slices.ContainsFunc(node.Arguments, isExitCode)
	case *ast.MemberNode:
		name, ok := node.Property.(*ast.StringNode)
		return ok && stateOfField(node) != nil && slices.Contains(exitCodeSpellings, name.Value)
	}
	return false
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

// rank makes a rewritten operand count -1 as the highest code. written is the operand as it was parsed.
func rank(operand *ast.Node, written ast.Node) {
	if value, ok := written.(*ast.MemberNode); ok && isMemberOf(value, "$values") {
		*operand = callOf("$plain", value, &ast.IdentifierNode{Value: "$rankedValues"}, value.Property)
		return
	}
	wrap("$rankExitCode", operand)
}

// rankedValues returns the interpolated values of a condition, with the highest code in place of each ExitCode of -1.
func rankedValues(written string, pieces []shellbind.Piece, arguments []Value) []Value {
	ranked := slices.Clone(arguments)
	index := 0
	for _, piece := range pieces {
		if piece.Kind == shellbind.Code {
			continue
		}
		if piece.Text == strconv.Itoa(run.NoExitCode) && exitCodeAction().MatchString(written[piece.Offset:]) {
			ranked[index] = values.LooseText{Text: strconv.Itoa(highestExitCode)}
		}
		index++
	}
	return ranked
}
