package condition

import (
	"fmt"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"awf/internal/infrastructure/values"
	"awf/internal/text/display"
)

// Integer returns the integer that source spells, or that its arithmetic gives.
func Integer(source string) (int, error) {
	value := values.Number(source)
	if value == nil {
		if tree, err := parser.Parse(source); err == nil {
			value = evaluateConstant(tree.Node)
		}
	}
	if integer := int(values.Float(value)); value != nil && float64(integer) == values.Float(value) {
		return integer, nil
	}
	return 0, fmt.Errorf("%q is not an integer, or arithmetic that gives one", display.Head(source, 80))
}

// evaluateConstant returns the value of plain arithmetic, or nil.
func evaluateConstant(node ast.Node) (value Value) {
	switch node := node.(type) {
	case *ast.IntegerNode:
		value = node.Value
	case *ast.UnaryNode:
		value = evaluateConstant(&ast.BinaryNode{Operator: node.Operator, Left: &ast.IntegerNode{}, Right: node.Node})
	case *ast.BinaryNode:
		if values.IsArithmetic(node.Operator) {
			value, _ = values.Calculate(node.Operator, evaluateConstant(node.Left), evaluateConstant(node.Right))
		}
	}
	return value
}
