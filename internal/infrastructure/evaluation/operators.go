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

	"awf/internal/infrastructure/evaluation/memo"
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
	var patterns memo.Cache[*regexp.Regexp]
	for name, operator := range map[string]string{"has_prefix": "startsWith", "has_suffix": "endsWith", "$contain": "contains"} {
		define(name, 2, func(a []Value) (Value, error) {
			if text, ok := a[0].(string); ok {
				return search(operator, output(text), a[1], &patterns)
			}
			return search(operator, a[0], a[1], &patterns)
		})
	}
	define("$operate", 3, func(a []Value) (Value, error) { return operate(a[0].(string), a[1], a[2], &patterns) })
	define("$member", 2, optionalMember)
	define("$plain", 2, func(a []Value) (Value, error) {
		value, err := optionalMember(a)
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
	define("$int", 1, func(a []Value) (Value, error) { return convert(a[0], func(n Value) Value { return runtime.ToInt(n) }) })
	define("$float", 1, func(a []Value) (Value, error) { return convert(a[0], func(n Value) Value { return toFloat(n) }) })
	return config
})

func optionalMember(args []Value) (Value, error) {
	switch from := args[0].(type) {
	case nil:
		return nil, nil
	case []string, []int: // Built-in functions make these.
		return runtime.Fetch(from, args[1]), nil
	}
	value, err := member(args[0], args[1])
	if _, missing := value.(unset); missing || isAbsent(err) {
		return nil, nil
	}
	return value, err
}

func convert(value Value, to func(Value) Value) (Value, error) {
	if n := number(value); n != nil {
		return to(n), nil
	} else if value == nil {
		return nil, nil
	}
	return nil, fmt.Errorf("%s that is not a number cannot be made into one", describe(value))
}

func operate(operator string, a, b Value, patterns *memo.Cache[*regexp.Regexp]) (Value, error) {
	switch operator {
	case "==":
		return equal(a, b), nil
	case "!=":
		return !equal(a, b), nil
	case "in":
		return within(a, b)
	case "contains", "startsWith", "endsWith", "matches":
		return search(operator, a, b, patterns)
	case "<", "<=", ">", ">=":
		if a == nil || b == nil {
			return false, nil
		}
		if x, y := guess(a), guess(b); isNumber(x) && isNumber(y) {
			a, b = x, y
		}
		sign, err := order(a, b)
		return holds(operator, sign), err
	}
	return arithmetic(operator, a, b)
}

func isTyped(value Value) bool {
	in, ok := value.(input)
	return ok && in.typed
}

func arithmetic(operator string, a, b Value) (Value, error) {
	x, y := guess(a), guess(b)
	_, inputA := a.(input)
	_, inputB := b.(input)
	switch numbers := isNumber(x) && isNumber(y); {
	case a == nil || b == nil:
		return nil, nil
	case operator == "+" && isText(a) && isText(b) && (!numbers || isTyped(a) && isTyped(b)):
		return format(a) + format(b), nil
	case numbers && operator == "/":
		return calculate(operator, toFloat(x), y)
	case numbers:
		return calculate(operator, x, y)
	case describe(a) == "a time" && operator == "+" && !inputB:
		return runtime.Add(a, b), nil
	case describe(b) == "a time" && operator == "-" && !inputA:
		return runtime.Subtract(a, b), nil
	}
	return nil, fmt.Errorf("cannot apply %s to %s and %s; int() and string() convert", operator, describe(x), describe(y))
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
	}
	return same(guess(a), guess(b))
}

func within(item, collection Value) (Value, error) {
	switch collection := collection.(type) {
	case nil:
		return false, nil
	case []Value:
		return slices.ContainsFunc(collection, func(other Value) bool { return equal(item, other) }), nil
	case []string:
		return slices.ContainsFunc(collection, func(other string) bool { return equal(item, other) }), nil
	case []int:
		return slices.ContainsFunc(collection, func(other int) bool { return equal(item, other) }), nil
	case map[string]Value:
		return slices.ContainsFunc(forms(item), func(key string) bool { _, ok := collection[key]; return ok }), nil
	case record:
		value, err := optionalMember([]Value{collection, item})
		return value != nil && err == nil, nil
	}
	return nil, fmt.Errorf("in needs a list or an object, and got %s; contains searches text", describe(collection))
}

func search(operator string, subject, part Value, patterns *memo.Cache[*regexp.Regexp]) (Value, error) {
	if subject == nil || part == nil {
		return false, nil
	} else if describe(subject) == "a list" && operator == "contains" {
		return within(part, subject)
	}
	subject, err := plainUnlessStream(subject)
	part, partErr := plainUnlessStream(part)
	if err = cmp.Or(err, partErr); err != nil {
		return nil, err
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

func plainUnlessStream(value Value) (Value, error) {
	if _, ok := value.(output); ok {
		return value, nil
	}
	return plain(value)
}
