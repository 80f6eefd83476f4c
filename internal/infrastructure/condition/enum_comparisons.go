package condition

import (
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"awf/internal/infrastructure/values"
)

// enumComparison is a comparison of a EnumField, or of an interpolated value that may be one, with literal text.
type enumComparison struct {
	text   string
	offset int
	// field is "" if an interpolated value is compared. value is then its index.
	field values.EnumField
	value string
}

// findEnumComparisons returns the enumComparisons of a condition.
func findEnumComparisons(source string, root ast.Node) (tests []enumComparison) {
	ast.Find(root, func(node ast.Node) bool {
		if test, ok := node.(*ast.BinaryNode); ok && slices.Contains([]string{"==", "!=", "in"}, test.Operator) {
			tests = slices.Concat(tests, enumComparisonsOf(source, test.Left, test.Right), enumComparisonsOf(source, test.Right, test.Left))
		}
		return false
	})
	return tests
}

func enumComparisonsOf(source string, subject, other ast.Node) (tests []enumComparison) {
	field, ok := unquoted(subject).(*ast.MemberNode)
	if !ok {
		return nil
	}
	var test enumComparison
	if name, ok := field.Property.(*ast.StringNode); ok && stateOfField(field) != nil {
		test.field = values.EnumFieldNamed(name.Value)
	} else if index, ok := field.Property.(*ast.IntegerNode); ok && isMemberOf(field, "$values") {
		test.value = strconv.Itoa(index.Value)
	}
	if test.field == "" && test.value == "" {
		return nil
	}
	candidates := []ast.Node{other}
	if list, ok := other.(*ast.ArrayNode); ok {
		candidates = list.Nodes
	}
	for _, candidate := range candidates {
		if literal, ok := candidate.(*ast.StringNode); ok {
			test.text, test.offset = literal.Value, byteOffset(source, literal.Location().From)
			tests = append(tests, test)
		}
	}
	return tests
}

// unquoted returns the value itself for a placeholder that stood alone in quotes, which parameterize joins to empty texts.
func unquoted(node ast.Node) ast.Node {
	isEmpty := func(node ast.Node) bool {
		text, ok := node.(*ast.StringNode)
		return ok && text.Value == ""
	}
	switch node := node.(type) {
	case *ast.ChainNode:
		return node.Node
	case *ast.BinaryNode:
		if node.Operator == "+" && isEmpty(node.Right) {
			return unquoted(node.Left)
		}
		if node.Operator == "+" && isEmpty(node.Left) {
			return unquoted(node.Right)
		}
	}
	return node
}
