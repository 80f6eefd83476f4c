package evaluation

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm/runtime"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// apply applies one of Expr's operators of ordering or arithmetic.
func apply(operator string, a, b Value) (result Value, err error) {
	defer func() {
		switch { // They panic on operands that do not suit them.
		case recover() == nil:
		case strings.Contains(signs, operator):
			err = fmt.Errorf("cannot apply %s to %s and %s; int() and string() convert", operator, describe(a), describe(b))
		default:
			err = fmt.Errorf("cannot order %s against %s", describe(a), describe(b))
		}
	}()
	x, y := operand(a), operand(b)
	switch operator {
	case "<":
		return runtime.Less(x, y), nil
	case "<=":
		return runtime.LessOrEqual(x, y), nil
	case ">":
		return runtime.More(x, y), nil
	case ">=":
		return runtime.MoreOrEqual(x, y), nil
	case "+":
		return runtime.Add(x, y), nil
	case "-":
		return runtime.Subtract(x, y), nil
	case "*":
		return runtime.Multiply(x, y), nil
	}
	if isNumber(b) && toFloat(b) == 0 {
		return nil, errors.New("division by zero")
	} else if operator == "%" {
		return runtime.Modulo(x, y), nil
	}
	return runtime.Divide(x, y), nil
}

// calculate applies + - * / or % to what two values spell. Integers give an integer, if it fits.
func calculate(operator string, a, b Value) (Value, error) {
	x, y := number(a), number(b)
	if x == nil || y == nil {
		return nil, fmt.Errorf("%s needs numbers, and got %s and %s", operator, describe(a), describe(b))
	}
	i, wholeX := x.(int)
	j, wholeY := y.(int)
	if wholeX && wholeY && j != 0 && operator == "/" {
		return i / j, nil
	}
	if rough, err := apply(operator, toFloat(x), y); err == nil && math.Abs(toFloat(rough)) >= math.MaxInt64 {
		return rough, nil
	}
	return apply(operator, x, y)
}

// Integer implements ports.Evaluator.
func (e *Evaluator) Integer(text domain.Text, scope *run.Scope) (int, error) {
	source, err := e.Text(text, scope)
	if err != nil {
		return 0, err
	}
	value := number(source)
	if value == nil {
		if tree, err := parser.Parse(source); err == nil {
			value = fold(tree.Node)
		}
	}
	if integer := int(toFloat(value)); value != nil && float64(integer) == toFloat(value) {
		return integer, nil
	}
	return 0, located(text, fmt.Errorf("%q is not an integer, or arithmetic that gives one", display.Head(source, 80)))
}

// fold returns the value of plain arithmetic, or nil.
func fold(node ast.Node) (value Value) {
	switch node := node.(type) {
	case *ast.IntegerNode:
		value = node.Value
	case *ast.UnaryNode:
		value = fold(&ast.BinaryNode{Operator: node.Operator, Left: &ast.IntegerNode{}, Right: node.Node})
	case *ast.BinaryNode:
		if len(node.Operator) == 1 && strings.Contains(signs, node.Operator) {
			value, _ = calculate(node.Operator, fold(node.Left), fold(node.Right))
		}
	}
	return value
}
