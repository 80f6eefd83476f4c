package evaluation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/evaluation/shell"
)

// format returns a value as a template prints it. A record must be made plain first.
func format(value Value) string {
	switch value := value.(type) {
	case input:
		return value.text
	case output:
		return string(value)
	case unset:
		return ""
	case directory:
		return value.scope.Resolve(value.kind, "")
	case marked:
		return shell.Join([]shell.Piece{shell.Piece(value)})
	case int:
		return strconv.Itoa(value)
	case time.Time:
		return value.Format(time.RFC3339)
	case fmt.Stringer:
		return value.String()
	}
	return domain.Format(value)
}

func describe(value Value) string {
	switch value.(type) {
	case nil, unset:
		return "an empty value"
	case bool:
		return "a boolean"
	case int, float64, json.Number:
		return "a number"
	case []Value, []int, []string:
		return "a list"
	case map[string]Value, record:
		return "an object"
	case time.Time, time.Duration:
		return "a time"
	}
	return "text"
}

func isText(value Value) bool { return describe(value) == "text" }

func isNumber(value Value) bool { return describe(value) == "a number" }

// number returns the int or float64 that a value is or spells, or nil.
func number(value Value) Value {
	switch value.(type) {
	case int, float64:
		return value
	case string, input, output, json.Number:
		text := strings.TrimSpace(format(value))
		if integer, err := strconv.Atoi(text); err == nil {
			return integer
		}
		if float, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(float) && !math.IsInf(float, 0) {
			return float
		}
	}
	return nil
}

// guess returns the number or boolean that a string input spells, else the value as it is.
func guess(value Value) Value {
	in, ok := value.(input)
	if !ok {
		return value
	}
	switch in.text {
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	return cmp.Or(number(in), Value(in.text))
}

func toFloat(value Value) float64 {
	if integer, ok := value.(int); ok {
		return float64(integer)
	}
	float, _ := number(value).(float64)
	return float
}

// order compares two numbers, two texts or two times.
func order(a, b Value) (int, error) {
	switch x := a.(type) {
	case int:
		if y, ok := b.(int); ok {
			return cmp.Compare(x, y), nil
		}
	case time.Time:
		if y, ok := b.(time.Time); ok {
			return x.Compare(y), nil
		}
	case time.Duration:
		if y, ok := b.(time.Duration); ok {
			return cmp.Compare(x, y), nil
		}
	}
	switch {
	case isNumber(a) && isNumber(b):
		return cmp.Compare(toFloat(a), toFloat(b)), nil
	case isText(a) && isText(b):
		return strings.Compare(format(a), format(b)), nil
	}
	return 0, fmt.Errorf("cannot order %s against %s", describe(a), describe(b))
}

// holds applies <, <=, > or >= to the result of order.
func holds(operator string, sign int) bool {
	return sign == 0 && len(operator) == 2 || sign < 0 && operator[0] == '<' || sign > 0 && operator[0] == '>'
}

// same reports whether two plain values are equal. Values of different kinds are not.
func same(a, b Value) bool {
	_, largeA := a.(json.Number)
	_, largeB := b.(json.Number)
	if sign, err := order(a, b); err == nil && (!largeA || !largeB) {
		return sign == 0
	}
	return reflect.DeepEqual(a, b)
}

// calculate applies + - * / or % to what two values spell. Integers give an integer.
func calculate(operator string, a, b Value) (Value, error) {
	x, y := number(a), number(b)
	if x == nil || y == nil {
		return nil, fmt.Errorf("%s needs numbers, and got %s and %s", operator, describe(a), describe(b))
	}
	i, wholeX := x.(int)
	j, wholeY := y.(int)
	f, g := toFloat(x), toFloat(y)
	if g == 0 && (operator == "/" || operator == "%") {
		return nil, errors.New("division by zero")
	}
	switch operator {
	case "+":
		i, f = i+j, f+g
	case "-":
		i, f = i-j, f-g
	case "*":
		i, f = i*j, f*g
	case "/":
		i, f = i/cmp.Or(j, 1), f/g
	default:
		i, f = i%cmp.Or(j, 1), math.Mod(f, g)
	}
	if wholeX && wholeY && math.Abs(f) < math.MaxInt64 {
		return i, nil
	}
	return f, nil
}
