package evaluation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm/runtime"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
)

// Value is a domain.Value, or one of the types below on its way to becoming one.
type Value = domain.Value

type (
	object = map[string]Value
	// input is a string input or like text, which may be read as the number or boolean that it spells.
	// typed is set if it is known to be text, as by type: string.
	input struct {
		text  string
		typed bool
	}
	// output is a step's stream, which compares equal with and without its final newline, and to what it spells.
	output string
	// unset is a declared input without a value, or a key that index did not find. With a reason, it has no fields.
	unset struct{ reason error }
	// directory is .awf.scripts_dir or .awf.prompts_dir, which depends on the path that follows it.
	directory struct {
		kind  string
		scope *run.Scope
	}
	// marked is the result of raw, words or escape, which says how a command is to take it.
	marked shellbind.Piece
)

// plain returns a value as ordinary data.
func plain(value Value) (Value, error) {
	switch value := value.(type) {
	case record:
		return value.read(plain)
	case input, output, unset, directory, marked:
		return format(value), nil
	}
	return value, nil
}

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
		return shellbind.Piece(value).String()
	case int:
		return strconv.Itoa(value)
	case time.Time:
		return value.Format(time.RFC3339)
	case fmt.Stringer:
		return value.String()
	}
	return domain.Format(value)
}

// The kinds of value, as errors name them.
const (
	aText   = "text"
	aNumber = "a number"
	aBool   = "a boolean"
	aList   = "a list"
	aMap    = "an object"
)

func describe(value Value) string {
	switch value.(type) {
	case nil, unset:
		return "an empty value"
	case bool:
		return aBool
	case int, int64, float64, json.Number:
		return aNumber
	case object, record, map[Value][]Value, map[Value]Value:
		return aMap
	case time.Time, time.Duration:
		return "a time"
	}
	if reflect.TypeOf(value).Kind() == reflect.Slice {
		return aList
	}
	return aText
}

func isText(value Value) bool { return describe(value) == aText }

func isNumber(value Value) bool { return describe(value) == aNumber }

// itemsOf returns the items of any kind of list, or nil for another value.
func itemsOf(value Value) []Value {
	if items, ok := value.([]Value); ok && items != nil || describe(value) != aList {
		return items
	}
	items := []Value{}
	for _, item := range reflect.ValueOf(value).Seq2() {
		items = append(items, item.Interface())
	}
	return items
}

// number returns the int or float64 that a value is or spells, or nil.
func number(value Value) Value {
	switch value.(type) {
	case int, float64:
		return value
	case int64, string, input, output, json.Number:
		return domain.ParseNumber(format(value))
	}
	return nil
}

// toFloat returns the number that a value is or spells, or 0.
func toFloat(value Value) float64 { return runtime.ToFloat64(cmp.Or(number(value), 0)) }

// isLoose reports whether a value is text that also counts as the number or boolean that it spells.
func isLoose(value Value) bool {
	switch value.(type) {
	case input, output:
		return true
	}
	return false
}

// loosen lets plain text count as what it spells. It is for all text but the author's own literals.
func loosen(value Value) Value {
	if text, ok := value.(string); ok {
		return input{text: text, typed: true}
	}
	return value
}

// guess returns the number that loose text spells, else the value as it is.
func guess(value Value) Value {
	if !isLoose(value) {
		return value
	}
	return cmp.Or(number(value), value)
}

// chomp returns a stream without its final line end, and any other value as it is.
func chomp(value Value) Value {
	if stream, ok := value.(output); ok {
		return strings.TrimSuffix(strings.TrimSuffix(string(stream), "\n"), "\r")
	}
	return value
}

// operand returns a value in a form that Expr's operators know.
func operand(value Value) Value {
	switch describe(value) {
	case aText:
		return format(value)
	case aNumber:
		return number(value)
	}
	return value
}

// same reports whether two values are equal. Values of different kinds are not.
func same(a, b Value) bool {
	if isLargeInteger(a) && isLargeInteger(b) {
		return a == b
	}
	return runtime.Equal(operand(a), operand(b))
}

// isLargeInteger reports whether a value is an integer that a float64 might round.
func isLargeInteger(value Value) bool {
	digits, ok := value.(json.Number)
	return ok && digits != "-0" && !strings.ContainsAny(string(digits), ".eE")
}
