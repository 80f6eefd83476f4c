// Package lenient decodes the JSON of agents and editors, which often stray from the protocol's schema.
// A member of the wrong type is left at its zero value, and the rest of the message is kept.
package lenient

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// Decode returns as much of data as fits into a T. It returns the zero value if data is not JSON.
func Decode[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value) // Unmarshal skips a member of the wrong type and goes on.
	return value
}

// IsObject reports whether a JSON value is an object.
func IsObject(data []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) }

// IsArray reports whether a JSON value is an array.
func IsArray(data []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) }

// IsNull reports whether a JSON value is null or missing.
func IsNull(data []byte) bool { return len(data) == 0 || string(data) == "null" }

// Object is a member that counts as Present only if it is an object.
type Object[T any] struct {
	Value   T
	Present bool
}

// UnmarshalJSON never fails.
func (o *Object[T]) UnmarshalJSON(data []byte) error {
	o.Value = Decode[T](data)
	o.Present = IsObject(data)
	return nil
}

// List is an array, or a single item that was sent in place of one.
type List[T any] []T

// UnmarshalJSON never fails.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	if IsArray(data) || IsNull(data) {
		*l = Decode[[]T](data)
	} else {
		*l = []T{Decode[T](data)}
	}
	return nil
}

// Int is a whole number, which may be sent with a fraction or in quotes.
type Int int

// UnmarshalJSON never fails.
func (n *Int) UnmarshalJSON(data []byte) error {
	number, _ := strconv.ParseFloat(strings.Trim(string(data), `"`), 64) // What is no number counts as 0.
	*n = Int(number)
	return nil
}

// Bool is a flag, which may be sent as 1 or in quotes.
type Bool bool

// UnmarshalJSON never fails.
func (b *Bool) UnmarshalJSON(data []byte) error {
	set, _ := strconv.ParseBool(strings.Trim(string(data), `"`)) // Anything else counts as false.
	*b = Bool(set)
	return nil
}
