package evaluation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/vm/runtime"

	"awf/internal/domain"
	"awf/internal/infrastructure/memo"
)

// conditionConfig holds the functions of conditions. Those with a $ are called by rewritten expressions.
var conditionConfig = sync.OnceValue(func() *conf.Config {
	config := conf.CreateNew()
	define := func(name string, count int, run func(a []Value) (Value, error)) {
		expr.Function(name, func(args ...Value) (Value, error) {
			if len(args) != count {
				return nil, fmt.Errorf("the function takes %d arguments, and got %d", count, len(args))
			}
			return run(args)
		})(config)
	}
	for name, operator := range map[string]string{"has_prefix": "startsWith", "has_suffix": "endsWith", "$contain": "contains"} {
		define(name, 2, func(a []Value) (Value, error) {
			if text, ok := a[0].(string); ok {
				a[0] = output(text)
			}
			return search(operator, a[0], a[1])
		})
	}
	define("$operate", 3, func(a []Value) (Value, error) { return operate(a[0].(string), a[1], a[2]) })
	define("$member", 2, func(a []Value) (Value, error) { return optionalMember(a[0], a[1]) })
	define("$plain", 2, func(a []Value) (Value, error) {
		value, err := optionalMember(a[0], a[1])
		if err != nil {
			return nil, err
		}
		return plain(chomp(value))
	})
	define("$loose", 1, func(a []Value) (Value, error) { return loosen(a[0]), nil })
	define("$number", 1, func(a []Value) (Value, error) { return plain(eachItem(a[0], numeric)) })
	define("$sortable", 1, func(a []Value) (Value, error) { return plain(eachItem(a[0], sortable)) })
	define("$hasRun", 2, func(a []Value) (Value, error) {
		_, err := member(a[0], a[1])
		return !isAbsent(err), nil
	})
	define("$text", 1, func(a []Value) (Value, error) {
		if a[0] == nil {
			return "", nil
		} else if isNumber(a[0]) {
			return format(a[0]), nil
		}
		return plain(chomp(a[0]))
	})
	define("$bool", 1, func(a []Value) (Value, error) { return boolean(a[0]) })
	define("$int", 1, func(a []Value) (Value, error) { return convert(a[0], runtime.ToInt) })
	define("$float", 1, func(a []Value) (Value, error) { return convert(a[0], runtime.ToFloat64) })
	return config
})

// boolean returns the boolean that a value is or spells. nil is false.
func boolean(value Value) (bool, error) {
	if result, ok := value.(bool); ok || value == nil {
		return result, nil
	}
	if isText(value) {
		if result, ok := domain.ParseBool(format(value)); ok {
			return result, nil
		}
	}
	return false, fmt.Errorf("true or false is needed here, and this is %s", describe(guess(value)))
}

// eachItem converts the items of a list, or else the value itself.
func eachItem(value Value, convert func(Value) Value) Value {
	items := slices.Clone(itemsOf(value))
	if items == nil {
		return convert(value)
	}
	for i, item := range items {
		items[i] = convert(item)
	}
	return items
}

// numeric gives Expr's functions the number that a value is or spells, where there is one.
func numeric(value Value) Value {
	if n := number(value); n != nil {
		return n
	}
	return value
}

// sortable gives Expr's functions a number without its spelling, and leaves text as text.
func sortable(value Value) Value { return operand(chomp(value)) }

func optionalMember(from, key Value) (Value, error) {
	switch from.(type) {
	case map[Value][]Value, map[Value]Value: // groupBy and fromPairs make these.
		return runtime.Fetch(from, key), nil
	}
	value, err := member(from, key)
	if _, missing := value.(unset); missing || isAbsent(err) {
		return nil, nil
	}
	return value, err
}

func convert[T int | float64](value Value, to func(Value) T) (Value, error) {
	if n := number(value); n != nil {
		return to(n), nil
	} else if value == nil {
		return nil, nil
	}
	return nil, fmt.Errorf("%s that is not a number cannot be made into one", describe(value))
}

// operate is Expr's operator, but for nil, streams, and text that spells a number.
func operate(operator string, a, b Value) (Value, error) {
	switch {
	case operator == "==" || operator == "!=":
		return equal(a, b) == (operator == "=="), nil
	case operator == "in":
		return within(a, b)
	case (a == nil || b == nil) && strings.Contains(signs, operator):
		return nil, nil
	case a == nil || b == nil:
		return false, nil
	case len(operator) > 2:
		return search(operator, a, b)
	}
	x, y := guess(a), guess(b)
	if operator == "+" && (isNumber(a) || isNumber(b)) {
		x, y = numeric(a), numeric(b)
	}
	joinsText := operator == "+" && isKnownText(a) && isKnownText(b)
	if isNumber(x) && isNumber(y) && !joinsText {
		return apply(operator, x, y)
	}
	return apply(operator, chomp(a), chomp(b))
}

func isKnownText(value Value) bool {
	text, ok := value.(input)
	return ok && text.typed
}

// forms returns the texts that a value counts as: for a stream, also itself without its final line ends.
func forms(value Value) []string {
	text := format(value)
	if _, ok := value.(output); ok {
		return []string{text, strings.TrimRight(text, "\r\n")}
	}
	return []string{text}
}

// equal compares text with text as it is written, and with a number or a boolean by what it spells.
func equal(a, b Value) bool {
	if isText(b) {
		a, b = b, a
	}
	switch {
	case isText(b):
		return slices.ContainsFunc(forms(a), func(text string) bool { return slices.Contains(forms(b), text) })
	case isText(a) && isNumber(b):
		return spellsNumber(a, b)
	case isText(a) && describe(b) == aBool:
		spelt, ok := domain.ParseBool(format(a))
		return ok && spelt == b
	}
	if x, y := itemsOf(a), itemsOf(b); x != nil && y != nil {
		return slices.EqualFunc(x, y, equal)
	}
	return same(a, b)
}

// spellsNumber reports whether text stands for a number. Where either has a spelling that its author chose, as the
// number 3.10 or the literal '3.10' has, the spellings must agree: versions 3.1 and 3.10 are not the same.
func spellsNumber(text, n Value) bool {
	_, keptSpelling := n.(json.Number)
	_, whole := n.(int)
	if keptSpelling || !whole && !isLoose(text) {
		return strings.TrimSpace(format(text)) == format(n)
	}
	return same(number(text), n)
}

func within(item, collection Value) (Value, error) {
	switch fields, isObject := collection.(object); {
	case isObject:
		return slices.ContainsFunc(forms(item), func(key string) bool { _, ok := fields[key]; return ok }), nil
	case describe(collection) == aMap:
		value, err := optionalMember(collection, item)
		return !runtime.IsNil(value) && err == nil, nil
	case collection == nil || describe(collection) == aList:
		return slices.ContainsFunc(itemsOf(collection), func(other Value) bool { return equal(item, other) }), nil
	}
	return nil, fmt.Errorf("in needs a list or an object, and got %s; contains searches text", describe(collection))
}

var patterns memo.Cache[*regexp.Regexp]

func search(operator string, subject, part Value) (Value, error) {
	switch {
	case subject == nil || part == nil:
		return false, nil
	case describe(subject) == aList && operator == "contains":
		return within(part, subject)
	case isRecord(subject) || isRecord(part):
		return nil, fmt.Errorf("cannot apply %s to %s and %s", operator, describe(subject), describe(part))
	}
	parts := forms(part)
	sought := cmp.Or(parts[len(parts)-1], parts[0])
	test := func(text string) bool { return strings.Contains(text, sought) }
	switch operator {
	case "startsWith":
		test = func(text string) bool { return strings.HasPrefix(text, sought) }
	case "endsWith":
		test = func(text string) bool { return strings.HasSuffix(text, sought) }
	case "matches":
		pattern, err := patterns.Get(sought, regexp.Compile)
		if err != nil {
			return nil, err
		}
		test = pattern.MatchString
	}
	return slices.ContainsFunc(forms(subject), test), nil
}
