package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm/runtime"

	"awf/internal/domain"
)

// IsArithmetic reports whether operator is one of + - * / and %.
func IsArithmetic(operator string) bool {
	return len(operator) == 1 && strings.ContainsAny(operator, "+-*/%")
}

// Apply applies one of Expr's operators of ordering or arithmetic.
func Apply(operator string, a, b Value) (result Value, err error) {
	defer func() {
		switch { // They panic on operands that do not suit them.
		case recover() == nil:
		case IsArithmetic(operator):
			err = fmt.Errorf("cannot apply %s to %s and %s; int() and string() convert", operator, KindOf(a), KindOf(b))
		default:
			err = fmt.Errorf("cannot order %s against %s", KindOf(a), KindOf(b))
		}
	}()
	x, y := Operand(a), Operand(b)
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
	if IsNumber(b) && Float(b) == 0 {
		return nil, errors.New("division by zero")
	} else if operator == "%" {
		return runtime.Modulo(x, y), nil
	}
	return runtime.Divide(x, y), nil
}

// Calculate applies + - * / or % to what two values spell. Integers give an integer, if it fits.
func Calculate(operator string, a, b Value) (Value, error) {
	x, y := Number(a), Number(b)
	if x == nil || y == nil {
		return nil, fmt.Errorf("%s needs numbers, and got %s and %s", operator, KindOf(a), KindOf(b))
	}
	i, wholeX := x.(int)
	j, wholeY := y.(int)
	if wholeX && wholeY && j != 0 && operator == "/" {
		return i / j, nil
	}
	if rough, err := Apply(operator, Float(x), y); err == nil && math.Abs(Float(rough)) >= math.MaxInt64 {
		return rough, nil
	}
	return Apply(operator, x, y)
}

// Spellings returns the texts that a value counts as: for a stream, also itself without its final line ends.
func Spellings(value Value) []string {
	text := Format(value)
	if _, ok := value.(Stream); ok {
		return []string{text, strings.TrimRight(text, "\r\n")}
	}
	return []string{text}
}

// Equal compares text with text as it is written, and with a number or a boolean by what it spells.
func Equal(a, b Value) bool {
	if IsText(b) {
		a, b = b, a
	}
	switch {
	case IsText(b):
		return slices.ContainsFunc(Spellings(a), func(text string) bool { return slices.Contains(Spellings(b), text) })
	case IsText(a) && IsNumber(b):
		return spellsNumber(a, b)
	case IsText(a) && KindOf(b) == KindBool:
		parsed, ok := domain.ParseBool(Format(a))
		return ok && parsed == b
	}
	if x, y := Items(a), Items(b); x != nil && y != nil {
		return slices.EqualFunc(x, y, Equal)
	}
	return same(a, b)
}

// spellsNumber reports whether text stands for a number. Where either has a spelling that its author chose, as the
// Number 3.10 or the literal '3.10' has, the spellings must agree: versions 3.1 and 3.10 are not the same.
func spellsNumber(text, n Value) bool {
	_, keptSpelling := n.(json.Number)
	_, whole := n.(int)
	if keptSpelling || !whole && !IsLoose(text) {
		return strings.TrimSpace(Format(text)) == Format(n)
	}
	return same(Number(text), n)
}

// same reports whether two values are equal. Values of different kinds are not.
func same(a, b Value) bool {
	if isLargeInteger(a) && isLargeInteger(b) {
		return a == b
	}
	return runtime.Equal(Operand(a), Operand(b))
}

// isLargeInteger reports whether a value is an integer that a float64 might round.
func isLargeInteger(value Value) bool {
	digits, ok := value.(json.Number)
	return ok && digits != "-0" && !strings.ContainsAny(string(digits), ".eE")
}
