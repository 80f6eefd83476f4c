package evaluation

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/vm/runtime"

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
		return plain(value)
	})
	define("$number", 1, func(a []Value) (Value, error) { return plain(guess(a[0])) })
	define("$text", 1, func(a []Value) (Value, error) {
		if a[0] == nil {
			return "", nil
		} else if isNumber(a[0]) {
			return format(a[0]), nil
		}
		return plain(a[0])
	})
	define("$bool", 1, func(a []Value) (Value, error) {
		if result, ok := guess(a[0]).(bool); ok || a[0] == nil {
			return result, nil
		}
		return nil, fmt.Errorf("true or false is needed here, and this is %s", describe(guess(a[0])))
	})
	define("$int", 1, func(a []Value) (Value, error) { return convert(a[0], runtime.ToInt) })
	define("$float", 1, func(a []Value) (Value, error) { return convert(a[0], runtime.ToFloat64) })
	return config
})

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

// operate is Expr's operator, but for nil, streams, and inputs that spell numbers.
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
	first, _ := a.(input)
	second, _ := b.(input)
	if x, y := guess(a), guess(b); isNumber(x) && isNumber(y) && (operator != "+" || !first.typed || !second.typed) {
		a, b = x, y
	}
	return apply(operator, a, b)
}

// forms returns the texts that a value counts as: for a stream, also itself without its final line ends.
func forms(value Value) []string {
	text := format(value)
	if _, ok := value.(output); ok {
		return []string{text, strings.TrimRight(text, "\r\n")}
	}
	return []string{text}
}

func equal(a, b Value) bool {
	if isText(a) && isText(b) {
		return slices.ContainsFunc(forms(a), func(text string) bool { return slices.Contains(forms(b), text) })
	} else if x, y := itemsOf(a), itemsOf(b); x != nil && y != nil {
		return slices.EqualFunc(x, y, same)
	}
	return same(guess(a), guess(b))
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
