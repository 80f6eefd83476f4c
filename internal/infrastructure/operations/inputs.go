package operations

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
	"awf/internal/text/nearest"
)

// A reader gives an input its type. Interpolation makes text of everything, so each takes the text form too.
type reader func(domain.Value) (domain.Value, error)

type readers map[string]reader

// read converts the inputs and reports every problem at once. An empty input counts as absent.
// An unknown input is ignored, unless it looks like a misspelling of one that is missing.
func (op operation) read(given domain.Values) (inputs domain.Values, problems []string) {
	names := slices.Sorted(maps.Keys(op.inputs))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if near := nearest.Name(name, names); op.inputs[name] == nil && near != "" && given[near] == nil {
			problems = append(problems, fmt.Sprintf("input %q is not one of %s%s",
				name, strings.Join(names, ", "), nearest.Suggest(name, names)))
		}
	}
	inputs = domain.Values{}
	for _, name := range names {
		var err error
		if value := given[name]; value != nil && value != "" {
			inputs[name], err = op.inputs[name](value)
		} else if slices.Contains(op.required, name) {
			err = errors.New("is required")
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("input %q %v", name, err))
		}
	}
	return inputs, problems
}

// input returns an input that has been read, or the zero value if it is absent.
func input[T any](c call, name string) T {
	value, _ := c.Inputs[name].(T)
	return value
}

func trimmed(value domain.Value) string { return strings.TrimSpace(domain.Format(value)) }

func mismatch(value domain.Value, want string) error {
	return fmt.Errorf("must be %s, not %q", want, display.OneLine(domain.Format(value), 60))
}

func asGiven(value domain.Value) (domain.Value, error) { return value, nil }

func text(value domain.Value) (domain.Value, error) { return domain.Format(value), nil }

// word reads text without surrounding space, such as the line break that ends a step's output.
func word(value domain.Value) (domain.Value, error) { return trimmed(value), nil }

func number(value domain.Value) (domain.Value, error) {
	n, err := strconv.Atoi(strings.TrimPrefix(trimmed(value), "#"))
	if err != nil || n < 1 {
		return nil, mismatch(value, "a whole number above 0")
	}
	return n, nil
}

func boolean(value domain.Value) (domain.Value, error) {
	truth, err := workflow.Input{Type: workflow.BooleanInput}.Accept(value, nil)
	if err != nil {
		return nil, mismatch(value, "true or false")
	}
	return truth, nil
}

func duration(value domain.Value) (domain.Value, error) {
	limit, err := domain.ParseDuration(domain.Format(value), time.Second)
	if err != nil {
		return nil, mismatch(value, "seconds or a duration such as 500ms")
	}
	return limit, nil
}

func oneOf(choices ...string) reader {
	return func(value domain.Value) (domain.Value, error) {
		at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, trimmed(value)) })
		if at < 0 {
			return nil, mismatch(value, "one of "+strings.Join(choices, ", "))
		}
		return choices[at], nil
	}
}

// structured reads a list or a map, or its JSON text.
func structured[T []domain.Value | map[string]domain.Value](value domain.Value) (T, bool) {
	if text, isText := value.(string); isText {
		value, _ = domain.ParseJSON(text)
	}
	result, ok := value.(T)
	return result, ok
}

func object(value domain.Value) (domain.Value, error) {
	if entries, ok := structured[map[string]domain.Value](value); ok {
		return entries, nil
	}
	return nil, errors.New("must be a map") // The value may hold a credential.
}

func list(value domain.Value) (domain.Value, error) {
	if items, ok := structured[[]domain.Value](value); ok {
		return items, nil
	}
	return nil, mismatch(value, "a list")
}

// words reads a list, or text with commas or lines, as []string without blank items.
func words(value domain.Value) (domain.Value, error) {
	items, isList := structured[[]domain.Value](value)
	if !isList {
		if text := trimmed(value); strings.HasPrefix(text, `["`) || strings.HasPrefix(text, `{"`) {
			return nil, mismatch(value, "a list")
		}
		for _, piece := range domain.SplitList(trimmed(value)) {
			items = append(items, piece)
		}
	}
	var result []string
	for _, item := range items {
		switch item.(type) {
		case []domain.Value, map[string]domain.Value:
			return nil, mismatch(value, "a list of plain values")
		}
		if item != nil && trimmed(item) != "" {
			result = append(result, trimmed(item))
		}
	}
	return result, nil
}

func statusCodes(value domain.Value) (domain.Value, error) {
	read, err := words(value)
	codes, _ := read.([]string)
	for _, code := range codes {
		if n, _ := strconv.Atoi(code); n < 100 || n > 999 {
			return nil, mismatch(value, "a list of HTTP status codes")
		}
	}
	return codes, err
}
