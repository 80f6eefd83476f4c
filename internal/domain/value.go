package domain

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
)

// Value is a piece of a user's data: nil, bool, int, float64, string, []Value, map[string]Value,
// or json.Number for a number that neither int nor float64 would print as it is spelt, such as 3.10.
type Value = any

// Values are named data. Their numbers keep their spelling through JSON.
type Values map[string]Value

// UnmarshalJSON implements json.Unmarshaler.
func (vs *Values) UnmarshalJSON(data []byte) error {
	value, err := ParseJSON(string(data))
	*vs, _ = value.(map[string]Value)
	return err
}

// ParseJSON reads one JSON document.
func ParseJSON(text string) (Value, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value Value
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return MapLeaves(value, narrowNumber), nil
}

// narrowNumber turns a json.Number into the int or float64 that prints the same, if there is one.
func narrowNumber(value Value) Value {
	number, ok := value.(json.Number)
	if !ok {
		return value
	}
	if integer, err := strconv.Atoi(string(number)); err == nil && number != "-0" {
		return integer
	}
	if float, err := number.Float64(); err == nil && strings.Contains(string(number), ".") && Format(float) == string(number) {
		return float
	}
	return number
}

// MapLeaves returns a copy of value with f applied to all that is neither list nor map.
func MapLeaves(value Value, f func(Value) Value) Value {
	switch value := value.(type) {
	case []Value:
		list := make([]Value, len(value))
		for i, item := range value {
			list[i] = MapLeaves(item, f)
		}
		return list
	case map[string]Value:
		object := make(map[string]Value, len(value))
		for key, item := range value {
			object[key] = MapLeaves(item, f)
		}
		return object
	default:
		return f(value)
	}
}

// Format returns a value as text: a string as it is, all else as compact JSON with sorted keys.
func Format(value Value) string {
	switch value := value.(type) {
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Every Value has a JSON form.
	return strings.TrimSuffix(text.String(), "\n")
}
