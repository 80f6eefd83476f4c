package evaluation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	gotemplate "text/template"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/evaluation/shell"
)

// marked is the result of raw, words or escape, which says how a command is to take it.
type marked shell.Piece

type function struct {
	least, most int
	// lazy is set if the arguments need not be made plain.
	lazy bool
	run  func(scope *domain.Scope, args []Value) (Value, error)
}

const many = 1 << 20

func pure(least, most int, run func(args []Value) Value) function {
	return function{least: least, most: most, run: func(_ *domain.Scope, args []Value) (Value, error) { return run(args), nil }}
}

func fallible(least, most int, run func(args []Value) (Value, error)) function {
	return function{least: least, most: most, run: func(_ *domain.Scope, args []Value) (Value, error) { return run(args) }}
}

func lazy(f function) function {
	f.lazy = true
	return f
}

func printer(join func(...Value) string) function {
	return pure(0, many, func(args []Value) Value {
		for i, arg := range args {
			if !isNumber(arg) && describe(arg) != "a boolean" {
				args[i] = format(arg)
			}
		}
		return join(args...)
	})
}

var functions = sync.OnceValue(func() map[string]function {
	last := lazy(pure(1, many, func(a []Value) Value { return a[len(a)-1] })) // The renderer stops at an argument that decides.
	return map[string]function{
		"and": last, "or": last,
		"not": lazy(pure(1, 1, func(a []Value) Value { return !truth(a[0]) })),
		"eq": pure(2, many, func(a []Value) Value {
			return slices.ContainsFunc(a[1:], func(b Value) bool { return alike(a[0], b) })
		}),
		"ne": pure(2, 2, func(a []Value) Value { return !alike(a[0], a[1]) }),
		"lt": ordering("<"), "le": ordering("<="), "gt": ordering(">"), "ge": ordering(">="),
		"len": pure(1, 1, length), "index": lazy(fallible(1, many, index)), "slice": fallible(1, 3, slice),
		"print": printer(fmt.Sprint), "println": printer(fmt.Sprintln), "printf": fallible(1, many, printf),
		"html": printer(gotemplate.HTMLEscaper), "js": printer(gotemplate.JSEscaper), "urlquery": printer(gotemplate.URLQueryEscaper),
		"trimSpace": pure(1, 1, func(a []Value) Value { return strings.TrimSpace(format(a[0])) }),
		"split":     fallible(2, 2, split),
		"join":      fallible(2, 2, join),
		"json": fallible(1, 1, func(a []Value) (Value, error) {
			text, err := json.Marshal(a[0])
			return string(text), err
		}),
		"readFile": {least: 1, most: 1, run: func(s *domain.Scope, a []Value) (Value, error) { return s.ReadFile(format(a[0])) }},
		"raw":      pure(1, 1, func(a []Value) Value { return marked{Text: format(a[0])} }),
		"escape":   pure(1, 1, func(a []Value) Value { return marked{Text: format(a[0]), Kind: shell.Word} }),
		"words": pure(1, 1, func(a []Value) Value {
			if list := texts(a[0]); list != nil {
				return marked{Text: strings.Join(list, " "), List: list, Kind: shell.Words}
			}
			return marked{Text: format(a[0]), Kind: shell.Words}
		}),
	}
})

func findFunction(name string, count int) (function, error) {
	f, ok := functions()[name]
	switch {
	case !ok:
		known := append(slices.Sorted(maps.Keys(functions())), fieldsOf(rootKind)...)
		return f, fmt.Errorf("there is no function %q%s", name, domain.Suggest(name, known))
	case count < f.least:
		return f, fmt.Errorf("%s needs %s, and got %d", name, domain.Count(f.least, "argument"), count)
	case count > f.most:
		return f, fmt.Errorf("%s takes %s, and got %d", name, domain.Count(f.most, "argument"), count)
	}
	return f, nil
}

func (r *renderer) call(name string, args []Value) (Value, error) {
	f, err := findFunction(name, len(args))
	size := 0
	for i := 0; i < len(args) && err == nil && !f.lazy; i++ {
		args[i], err = plain(args[i])
		text, _ := args[i].(string)
		size += len(text)
	}
	if err != nil {
		return nil, err
	} else if size > maxHandled {
		return nil, errTooMuch
	}
	value, err := f.run(r.scope, args)
	if text, ok := value.(string); ok && err == nil {
		err = r.step(len(text) >> 10)
	}
	return value, err
}

func truth(value Value) bool {
	if in, ok := value.(input); ok {
		return in.text != "" && (in.typed || guess(in) != false)
	} else if r, ok := value.(record); ok {
		return len(r.names()) > 0
	}
	_, missing := value.(unset)
	holds, _ := gotemplate.IsTrue(value)
	return holds && !missing
}

// alike lets text equal the number or boolean that it spells, so that a template need not know an input's type.
func alike(a, b Value) bool {
	if isText(b) {
		a, b = b, a
	}
	switch {
	case isText(a) && isNumber(b):
		return same(number(a), b)
	case isText(a) && describe(b) == "a boolean":
		return guess(input{text: format(a)}) == b
	}
	return same(a, b)
}

func ordering(operator string) function {
	return fallible(2, 2, func(args []Value) (Value, error) {
		a, b := args[0], args[1]
		if isNumber(a) != isNumber(b) && (a == "" || b == "") {
			return false, nil
		} else if isNumber(a) != isNumber(b) && number(a) != nil && number(b) != nil {
			a, b = number(a), number(b)
		}
		sign, err := order(a, b)
		return holds(operator, sign), err
	})
}

// texts returns the items of a list as text, or nil for any other value.
func texts(value Value) []string {
	list, ok := value.([]Value)
	if !ok {
		return nil
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = format(item)
	}
	return items
}

func length(args []Value) Value {
	switch value := args[0].(type) {
	case nil:
		return 0
	case []Value:
		return len(value)
	case map[string]Value:
		return len(value)
	}
	return len(format(args[0]))
}

// index reads a missing key as empty, which makes it the way to test for one.
func index(args []Value) (value Value, err error) {
	value = args[0]
	for _, key := range args[1:] {
		from := value
		if value, err = member(from, key); isAbsent(err) && describe(from) == "an object" {
			if r, ok := from.(record); ok && r.kind == "states" {
				return unset{err}, nil
			}
			return unset{}, nil
		} else if err != nil {
			return nil, err
		}
	}
	return value, nil
}

func slice(args []Value) (Value, error) {
	bounds := []int{0, length(args).(int)}
	size := bounds[1]
	for i, arg := range args[1:] {
		bound, ok := number(arg).(int)
		if bounds[i] = bound; !ok || bound < bounds[0] || bound < 0 || bound > size {
			return nil, fmt.Errorf("slice: the bound %s is outside 0 to %d, or before the start", format(arg), size)
		}
	}
	if list, ok := args[0].([]Value); ok {
		return list[bounds[0]:bounds[1]], nil
	} else if describe(args[0]) == "an object" {
		return nil, errors.New("slice needs a list or text, and got an object")
	}
	return format(args[0])[bounds[0]:bounds[1]], nil
}

func split(args []Value) (Value, error) {
	text, separator := format(args[0]), format(args[1])
	if strings.Count(text, separator) > maxSteps {
		return nil, fmt.Errorf("split makes more than %d pieces", maxSteps)
	}
	list := []Value{}
	for piece := range strings.SplitSeq(text, separator) {
		list = append(list, strings.TrimSpace(piece))
	}
	return list, nil
}

func join(args []Value) (Value, error) {
	items, separator := texts(args[0]), format(args[1])
	if items == nil && args[0] != "" {
		return nil, fmt.Errorf("join needs a list, and got %s", describe(args[0]))
	} else if len(items)*len(separator) > maxHandled {
		return nil, errTooMuch
	}
	return strings.Join(items, separator), nil
}

// printable gives each verb of printf the form of a value that it expects, and stops at the limit on text.
type printable struct {
	value Value
	size  *int
}

func (p printable) Format(state fmt.State, verb rune) {
	value := p.value
	switch n := number(value); {
	case strings.ContainsRune("eEfFgG", verb) && n != nil:
		value = toFloat(n)
	case verb == 'd' && n != nil && toFloat(n) == float64(int(toFloat(n))) && !isNumber(value):
		value = n
	case strings.ContainsRune("sqv", verb):
		value = format(value)
	}
	width, _ := state.Width()
	precision, _ := state.Precision()
	if *p.size += width + precision + len(format(value)); *p.size <= maxHandled {
		fmt.Fprintf(state, fmt.FormatString(state, verb), value)
	}
}

func printf(args []Value) (Value, error) {
	layout, size := format(args[0]), 0
	for _, verb := range strings.Split(strings.ReplaceAll(layout, "%%", ""), "%")[1:] {
		digits := verb[:len(verb)-len(strings.TrimLeft(verb, "+-#0123456789."))]
		for part := range strings.SplitSeq(strings.Trim(digits, "+-#"), ".") {
			if width, _ := strconv.Atoi(part); width > 1e6 { // The most that fmt accepts.
				return nil, errors.New("printf: a width or precision is above 1000000")
			}
		}
	}
	for i, arg := range args {
		if _, whole := arg.(int); !whole || !strings.Contains(layout, "*") || len(layout) > 100 { // * takes only a true int.
			args[i] = printable{arg, &size}
		}
	}
	if text := fmt.Sprintf(layout, args[1:]...); size <= maxHandled {
		return strings.ReplaceAll(text, fmt.Sprintf("%T=", printable{}), ""), nil // fmt names the type of a spare argument.
	}
	return nil, errTooMuch
}

// timeMethod serves forms such as .workflow.StartedAt.Format "2006-01-02".
func timeMethod(value Value, name string) (reflect.Value, bool) {
	moment, ok := value.(time.Time)
	if !ok {
		return reflect.Value{}, false
	}
	method, ok := map[string]Value{
		"Format": moment.Format, "UTC": moment.UTC, "Local": moment.Local, "String": moment.String, "Unix": moment.Unix,
		"UnixMilli": moment.UnixMilli, "UnixNano": moment.UnixNano, "Year": moment.Year, "Month": moment.Month, "Day": moment.Day,
		"Weekday": moment.Weekday, "Hour": moment.Hour, "Minute": moment.Minute, "Second": moment.Second, "IsZero": moment.IsZero,
	}[name]
	return reflect.ValueOf(method), ok
}

func callMethod(method reflect.Value, args []Value) (Value, error) {
	if method.Type().NumIn() != len(args) {
		return nil, fmt.Errorf("this method takes %s", domain.Count(method.Type().NumIn(), "argument"))
	}
	var in []reflect.Value
	for _, arg := range args {
		in = append(in, reflect.ValueOf(format(arg)))
	}
	result := method.Call(in)[0].Interface()
	if wide, ok := result.(int64); ok {
		return int(wide), nil
	}
	return result, nil
}
