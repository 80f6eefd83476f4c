package evaluation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	gotemplate "text/template"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/text/display"
	"awf/internal/text/nearest"
)

type function struct {
	least, most int
	// lazy is set if the arguments need not be made plain.
	lazy bool
	// chomps is set if the function takes a stream without its final line end.
	chomps bool
	run    func(scope *run.Scope, args []Value) (Value, error)
}

const many = 1 << 20

func pure(least, most int, call func(args []Value) Value) function {
	return function{least: least, most: most, run: func(_ *run.Scope, args []Value) (Value, error) { return call(args), nil }}
}

func fallible(least, most int, call func(args []Value) (Value, error)) function {
	return function{least: least, most: most, run: func(_ *run.Scope, args []Value) (Value, error) { return call(args) }}
}

func lazy(f function) function {
	f.lazy = true
	return f
}

func chomping(f function) function {
	f.chomps = true
	return f
}

func printer(join func(...Value) string) function {
	return pure(0, many, func(args []Value) Value {
		for i, arg := range args {
			if !isNumber(arg) && describe(arg) != aBool {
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
		"eq":  equality(true, many), "ne": equality(false, 2),
		"lt": ordering("<"), "le": ordering("<="), "gt": ordering(">"), "ge": ordering(">="),
		"len": lazy(pure(1, 1, length)), "index": lazy(fallible(1, many, index)), "slice": fallible(1, 3, slice),
		"print": printer(fmt.Sprint), "println": printer(fmt.Sprintln), "printf": fallible(1, many, printf),
		"html": printer(gotemplate.HTMLEscaper), "js": printer(gotemplate.JSEscaper), "urlquery": chomping(printer(gotemplate.URLQueryEscaper)),
		"trimSpace": pure(1, 1, func(a []Value) Value { return strings.TrimSpace(format(a[0])) }),
		"split":     chomping(fallible(2, 2, split)),
		"join":      fallible(2, 2, join),
		"json": fallible(1, 1, func(a []Value) (Value, error) {
			text, err := json.Marshal(a[0])
			return string(text), err
		}),
		"readFile": {least: 1, most: 1, chomps: true, run: func(s *run.Scope, a []Value) (Value, error) { return s.ReadFile(format(a[0])) }},
		"raw":      pure(1, 1, func(a []Value) Value { return marked{Text: format(a[0])} }),
		"escape":   pure(1, 1, func(a []Value) Value { return escaped(format(a[0])) }),
		"words": pure(1, 1, func(a []Value) Value {
			if list := texts(a[0]); list != nil {
				return marked{Text: strings.Join(list, " "), List: list, Kind: shellbind.Words}
			}
			return marked{Text: format(a[0]), Kind: shellbind.Words}
		}),
	}
})

func findFunction(name string, count int) (function, error) {
	f, ok := functions()[name]
	switch {
	case !ok:
		known := append(slices.Sorted(maps.Keys(functions())), namespaces...)
		return f, fmt.Errorf("there is no function %q%s", name, nearest.Suggest(name, known))
	case count < f.least:
		return f, fmt.Errorf("%s needs %s, and got %d", name, display.Count(f.least, "argument"), count)
	case count > f.most:
		return f, fmt.Errorf("%s takes %s, and got %d", name, display.Count(f.most, "argument"), count)
	}
	return f, nil
}

func (f function) call(scope *run.Scope, args []Value) (Value, error) {
	if f.lazy {
		return f.run(scope, args)
	}
	data, bare, size := make([]Value, len(args)), slices.Clone(args), 0
	quoted := false
	for i, arg := range args {
		if f.chomps {
			arg = chomp(arg)
		}
		var err error
		if data[i], err = plain(arg); err != nil {
			return nil, err
		}
		text, _ := data[i].(string)
		if size += len(text); size > maxHandled {
			return nil, errTooMuch
		}
		if word, ok := arg.(marked); ok && word.Prose != "" {
			bare[i], quoted = word.Text, true
		}
	}
	value, err := f.run(scope, data)
	if word, ok := value.(marked); err != nil || !quoted || !isText(value) || ok && word.Kind != shellbind.Word {
		return value, err
	}
	// A command is not to get the quotes that escape wrote.
	prose := format(value)
	value, err = f.call(scope, bare)
	if word, ok := value.(marked); ok {
		value = word.Text
	}
	return marked{Text: format(value), Prose: prose, Kind: shellbind.Word}, err
}

func escaped(text string) marked {
	return marked{Text: text, Prose: shellbind.Escape(text), Kind: shellbind.Word}
}

// comparands returns the arguments of a comparison as plain data, but for text that counts as what it spells.
func comparands(args []Value) ([]Value, error) {
	data := slices.Clone(args)
	for i, arg := range args {
		if isLoose(arg) {
			continue
		}
		var err error
		if data[i], err = plain(arg); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// equality returns eq, or for false ne. It is true if the first argument equals any of the others.
func equality(want bool, most int) function {
	return lazy(fallible(2, most, func(args []Value) (Value, error) {
		data, err := comparands(args)
		if err != nil {
			return nil, err
		}
		return slices.ContainsFunc(data[1:], func(other Value) bool { return equal(data[0], other) }) == want, nil
	}))
}

func ordering(operator string) function {
	return chomping(fallible(2, 2, func(args []Value) (Value, error) {
		a, b := args[0], args[1]
		if isNumber(a) != isNumber(b) && (a == "" || b == "") {
			return false, nil
		} else if number(a) != nil && number(b) != nil {
			a, b = number(a), number(b)
		}
		return apply(operator, a, b)
	}))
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
	case object:
		return len(value)
	case record:
		return len(value.names())
	}
	return len(format(args[0]))
}

// index reads a missing key as empty, which makes it the way to test for one.
func index(args []Value) (Value, error) {
	from := args[0]
	for _, key := range args[1:] {
		value, err := member(from, key)
		switch {
		case isAbsent(err) && isStates(from):
			return unset{err}, nil
		case isAbsent(err) && describe(from) == aMap:
			return unset{}, nil
		case isText(from):
			if i, ok := key.(int); ok && i >= 0 && i < len(format(from)) {
				value, err = int(format(from)[i]), nil
			}
		}
		if from = value; err != nil {
			return nil, err
		}
	}
	return from, nil
}

func isStates(value Value) bool {
	r, _ := value.(record)
	return r.kind == "states"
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
	} else if describe(args[0]) == aMap {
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
