// Package values holds what templates and conditions share: the readable scope of a run, the kinds of value in it,
// and the rules by which they are printed and compared.
package values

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
)

// Value is a domain.Value, or one of the types below on its way to becoming one.
type Value = domain.Value

type (
	// Object is a JSON object.
	Object = map[string]Value
	// LooseText is text, such as an input, that also counts as the number or boolean that it spells.
	// Typed is set if it is known to be text, as by type: string.
	LooseText struct {
		Text  string
		Typed bool
	}
	// Stream is a step's Output or Stderr. It is loose text that compares equal with and without its final newline.
	Stream string
	// Unset is a declared input without a value, or a key that index did not find.
	// If Reason is set, reading one of its fields fails with that error.
	Unset struct{ Reason error }
	// Directory is .awf.scripts_dir or .awf.prompts_dir, which depends on the path that follows it.
	Directory struct {
		Kind  string
		scope *run.Scope
	}
	// Wrapper is text that carries more than its characters, such as how a command is to quote it.
	Wrapper interface{ PlainText() string }
)

// Plain returns a value as ordinary data.
func Plain(value Value) (Value, error) {
	switch value := value.(type) {
	case Record:
		return value.Read(Plain)
	case []Value:
		if IsRecordList(value) {
			return plainList(value)
		}
	case LooseText, Stream, Unset, Directory, Wrapper:
		return Format(value), nil
	}
	return value, nil
}

// Format returns a value as a template prints it. A record must be made plain first.
func Format(value Value) string {
	switch value := value.(type) {
	case LooseText:
		return value.Text
	case Stream:
		return string(value)
	case Unset:
		return ""
	case Directory:
		return value.scope.Resolve(value.Kind, "")
	case Wrapper:
		return value.PlainText()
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
	KindText   = "text"
	KindNumber = "a number"
	KindBool   = "a boolean"
	KindList   = "a list"
	KindObject = "an object"
)

// KindOf returns the kind of a value, in the words that errors use.
func KindOf(value Value) string {
	switch value.(type) {
	case nil, Unset:
		return "an empty value"
	case bool:
		return KindBool
	case int, int64, float64, json.Number:
		return KindNumber
	case Object, Record, map[Value][]Value, map[Value]Value:
		return KindObject
	case time.Time, time.Duration:
		return "a time"
	}
	if reflect.TypeOf(value).Kind() == reflect.Slice {
		return KindList
	}
	return KindText
}

// IsText reports whether a value is text of any type.
func IsText(value Value) bool { return KindOf(value) == KindText }

// IsNumber reports whether a value is a number. Text that spells one is not.
func IsNumber(value Value) bool { return KindOf(value) == KindNumber }

// Items returns the items of any kind of list, or nil for another value.
func Items(value Value) []Value {
	if items, ok := value.([]Value); ok && items != nil || KindOf(value) != KindList {
		return items
	}
	items := []Value{}
	for _, item := range reflect.ValueOf(value).Seq2() {
		items = append(items, item.Interface())
	}
	return items
}

// Number returns the int or float64 that a value is or spells, or nil.
func Number(value Value) Value {
	switch value.(type) {
	case int, float64:
		return value
	case int64, string, LooseText, Stream, json.Number:
		return domain.ParseNumber(Format(value))
	}
	return nil
}

// Float returns the number that a value is or spells, or 0.
func Float(value Value) float64 { return runtime.ToFloat64(cmp.Or(Number(value), 0)) }

// IsLoose reports whether a value is text that also counts as the number or boolean that it spells.
func IsLoose(value Value) bool {
	switch value.(type) {
	case LooseText, Stream:
		return true
	}
	return false
}

// Loosen lets plain text count as what it spells. It is for all text but the author's own literals.
func Loosen(value Value) Value {
	if text, ok := value.(string); ok {
		return LooseText{Text: text, Typed: true}
	}
	return value
}

// NumberIfLoose returns the number that loose text spells, else the value as it is.
func NumberIfLoose(value Value) Value {
	if !IsLoose(value) {
		return value
	}
	return cmp.Or(Number(value), value)
}

// Chomp returns a stream without its final line end, and any other value as it is.
func Chomp(value Value) Value {
	if stream, ok := value.(Stream); ok {
		return strings.TrimSuffix(strings.TrimSuffix(string(stream), "\n"), "\r")
	}
	return value
}

// Operand returns a value in a form that Expr's operators know.
func Operand(value Value) Value {
	switch KindOf(value) {
	case KindText:
		return Format(value)
	case KindNumber:
		return Number(value)
	}
	return value
}
