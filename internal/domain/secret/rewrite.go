package secret

import (
	"encoding/json"
	"reflect"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// Rewriter changes text, as Set.Mask does.
type Rewriter func(string) string

func (f Rewriter) walker() walker { return walker{text: f, source: f} }

// Event returns a copy of e in which every text that can hold a user's data is rewritten.
func (f Rewriter) Event(e run.Event) run.Event { return f.walker().event(e) }

func (w walker) event(e run.Event) run.Event {
	changed := rewritten(w, e)
	if e.Decision != nil && e.Path.Last().Part == "route" {
		changed.Decision.Values = e.Decision.Values // A route holds the name of a state.
	}
	return changed
}

// Question returns a rewritten copy of q. The IDs of its options stay.
func (f Rewriter) Question(q *run.Question) *run.Question { return rewritten(f.walker(), q) }

// Error returns a rewritten copy of err.
func (f Rewriter) Error(err *domain.Error) *domain.Error { return rewritten(f.walker(), err) }

// Values returns a copy of values with each string and inner key rewritten. A number that is a secret becomes
// a marker, and that marker a number again.
func (f Rewriter) Values(values domain.Values) domain.Values {
	if values == nil {
		return nil
	}
	changed := make(domain.Values, len(values))
	for name, value := range values {
		changed[name] = f.value(value)
	}
	return changed
}

func (f Rewriter) value(value domain.Value) domain.Value {
	switch value := value.(type) {
	case string:
		if strings.HasSuffix(value, numberForm+markerEnd) {
			if number, err := domain.ParseJSON(f(value)); err == nil {
				return number
			}
		}
		return f(value)
	case []domain.Value:
		list := make([]domain.Value, len(value))
		for i, item := range value {
			list[i] = f.value(item)
		}
		return list
	case map[string]domain.Value:
		object := make(map[string]domain.Value, len(value))
		for key, item := range value {
			object[f(key)] = f.value(item)
		}
		return object
	case int, float64, json.Number:
		start, rest, found := strings.Cut(f(domain.Format(value)), markerEnd)
		if found && rest == "" && strings.HasPrefix(start, markerStart) {
			return start + numberForm + markerEnd
		}
		return value
	case nil, bool:
		return value
	}
	return f.walker().copyOf(reflect.ValueOf(value)).Interface()
}
