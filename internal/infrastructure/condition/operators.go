package condition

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

	"awf/internal/domain"
	"awf/internal/infrastructure/memo"
	"awf/internal/infrastructure/values"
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
				a[0] = values.Stream(text)
			}
			return search(operator, a[0], a[1])
		})
	}
	define("$operate", 3, func(a []Value) (Value, error) { return operate(a[0].(string), a[1], a[2]) })
	define("$member", 2, func(a []Value) (Value, error) { return optionalMember(a[0], a[1]) })
	define("$plain", 2, func(a []Value) (Value, error) {
		value, err := optionalMember(a[0], a[1])
		if err != nil || values.IsRecordList(value) { // The fields of each record are read on demand.
			return value, err
		}
		return values.Plain(values.Chomp(value))
	})
	define("$loose", 1, func(a []Value) (Value, error) { return values.Loosen(a[0]), nil })
	define("$number", 1, func(a []Value) (Value, error) { return values.Plain(eachItem(a[0], numeric)) })
	define("$sortable", 1, func(a []Value) (Value, error) { return values.Plain(eachItem(a[0], sortable)) })
	define("$rankExitCode", 1, func(a []Value) (Value, error) { return rankExitCode(a[0]), nil })
	define("$hasRun", 2, func(a []Value) (Value, error) {
		state, err := values.Member(a[0], a[1])
		return !values.IsAbsent(err) && !values.IsSkippedStep(state), nil
	})
	define("$text", 1, func(a []Value) (Value, error) {
		if a[0] == nil {
			return "", nil
		} else if values.IsNumber(a[0]) {
			return values.Format(a[0]), nil
		}
		return values.Plain(values.Chomp(a[0]))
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
	if values.IsText(value) {
		if result, ok := domain.ParseBool(values.Format(value)); ok {
			return result, nil
		}
	}
	return false, fmt.Errorf("true or false is needed here, and this is %s", values.KindOf(values.NumberIfLoose(value)))
}

// eachItem converts the items of a list, or else the value itself.
func eachItem(value Value, convert func(Value) Value) Value {
	items := slices.Clone(values.Items(value))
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
	if n := values.Number(value); n != nil {
		return n
	}
	return value
}

// sortable gives Expr's functions a number without its spelling, and leaves text as text.
func sortable(value Value) Value { return values.Operand(values.Chomp(value)) }

func optionalMember(from, key Value) (Value, error) {
	switch from.(type) {
	case map[Value][]Value, map[Value]Value: // groupBy and fromPairs make these.
		return runtime.Fetch(from, key), nil
	}
	value, err := values.Member(from, key)
	if _, missing := value.(values.Unset); missing || values.IsAbsent(err) {
		return nil, nil
	}
	return value, err
}

func convert[T int | float64](value Value, to func(Value) T) (Value, error) {
	if n := values.Number(value); n != nil {
		return to(n), nil
	} else if value == nil {
		return nil, nil
	}
	return nil, fmt.Errorf("%s that is not a number cannot be made into one", values.KindOf(value))
}

// operate is Expr's operator, but for nil, streams, and text that spells a number.
func operate(operator string, a, b Value) (Value, error) {
	switch {
	case operator == "==" || operator == "!=":
		return values.Equal(a, b) == (operator == "=="), nil
	case operator == "in":
		return within(a, b)
	case (a == nil || b == nil) && values.IsArithmetic(operator):
		return nil, nil
	case a == nil || b == nil:
		return false, nil
	case len(operator) > 2:
		return search(operator, a, b)
	}
	x, y := values.NumberIfLoose(a), values.NumberIfLoose(b)
	if operator == "+" && (values.IsNumber(a) || values.IsNumber(b)) {
		x, y = numeric(a), numeric(b)
	}
	joinsText := operator == "+" && isKnownText(a) && isKnownText(b)
	if values.IsNumber(x) && values.IsNumber(y) && !joinsText {
		return values.Apply(operator, x, y)
	}
	return values.Apply(operator, values.Chomp(a), values.Chomp(b))
}

func isKnownText(value Value) bool {
	text, ok := value.(values.LooseText)
	return ok && text.Typed
}

func within(item, collection Value) (Value, error) {
	switch fields, isObject := collection.(values.Object); {
	case isObject:
		return slices.ContainsFunc(values.Spellings(item), func(key string) bool { _, ok := fields[key]; return ok }), nil
	case values.KindOf(collection) == values.KindObject:
		value, err := optionalMember(collection, item)
		return !runtime.IsNil(value) && err == nil, nil
	case collection == nil || values.KindOf(collection) == values.KindList:
		return slices.ContainsFunc(values.Items(collection), func(other Value) bool { return values.Equal(item, other) }), nil
	}
	return nil, fmt.Errorf("in needs a list or an object, and got %s; contains searches text", values.KindOf(collection))
}

var patterns memo.Cache[*regexp.Regexp]

func search(operator string, subject, part Value) (Value, error) {
	switch {
	case subject == nil || part == nil:
		return false, nil
	case values.KindOf(subject) == values.KindList && operator == "contains":
		return within(part, subject)
	case values.IsRecord(subject) || values.IsRecord(part):
		return nil, fmt.Errorf("cannot apply %s to %s and %s", operator, values.KindOf(subject), values.KindOf(part))
	}
	parts := values.Spellings(part)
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
	return slices.ContainsFunc(values.Spellings(subject), test), nil
}
