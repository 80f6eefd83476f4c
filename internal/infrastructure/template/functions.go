package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	gotemplate "text/template"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/infrastructure/values"
	"awf/internal/text/display"
	"awf/internal/text/nearest"
)

// function is a function that templates can call.
type function struct {
	minArgs, maxArgs int
	// lazy is set if the function takes its arguments as they are, so that a record is not read in full.
	lazy bool
	// chomps is set if the function takes a stream without its final line end.
	chomps bool
	run    func(scope *run.Scope, args []Value) (Value, error)
}

const unlimited = 1 << 20

// pure defines a function that cannot fail and does not read the scope.
func pure(minArgs, maxArgs int, call func(args []Value) Value) function {
	return function{minArgs: minArgs, maxArgs: maxArgs, run: func(_ *run.Scope, args []Value) (Value, error) { return call(args), nil }}
}

func fallible(minArgs, maxArgs int, call func(args []Value) (Value, error)) function {
	return function{minArgs: minArgs, maxArgs: maxArgs, run: func(_ *run.Scope, args []Value) (Value, error) { return call(args) }}
}

func lazy(f function) function {
	f.lazy = true
	return f
}

func chomping(f function) function {
	f.chomps = true
	return f
}

// printer adapts a function like fmt.Sprint, and gives it each argument as a template would print it.
func printer(join func(...Value) string) function {
	return pure(0, unlimited, func(args []Value) Value {
		for i, arg := range args {
			if !values.IsNumber(arg) && values.KindOf(arg) != values.KindBool {
				args[i] = values.Format(arg)
			}
		}
		return join(args...)
	})
}

var functions = sync.OnceValue(func() map[string]function {
	// The renderer stops at the argument that decides and or or. If none does, the result is the last one.
	last := lazy(pure(1, unlimited, func(args []Value) Value { return args[len(args)-1] }))
	return map[string]function{
		"and":       last,
		"or":        last,
		"not":       lazy(pure(1, 1, func(args []Value) Value { return !truth(args[0]) })),
		"eq":        equality(true, unlimited),
		"ne":        equality(false, 2),
		"lt":        ordering("<"),
		"le":        ordering("<="),
		"gt":        ordering(">"),
		"ge":        ordering(">="),
		"len":       lazy(pure(1, 1, length)),
		"index":     lazy(fallible(1, unlimited, index)),
		"slice":     fallible(1, 3, slice),
		"print":     printer(fmt.Sprint),
		"println":   printer(fmt.Sprintln),
		"printf":    fallible(1, unlimited, printf),
		"html":      printer(gotemplate.HTMLEscaper),
		"js":        printer(gotemplate.JSEscaper),
		"urlquery":  chomping(printer(gotemplate.URLQueryEscaper)),
		"trimSpace": pure(1, 1, func(args []Value) Value { return strings.TrimSpace(values.Format(args[0])) }),
		"split":     chomping(fallible(2, 2, split)),
		"tail":      chomping(fallible(2, 2, tail)),
		"join":      fallible(2, 2, join),
		"json":      fallible(1, 1, toJSON),
		"readFile":  chomping(function{minArgs: 1, maxArgs: 1, run: readFile}),
		"raw":       pure(1, 1, func(args []Value) Value { return marked{Text: values.Format(args[0])} }),
		"escape":    pure(1, 1, func(args []Value) Value { return escaped(values.Format(args[0])) }),
		"words":     pure(1, 1, words),
	}
})

func toJSON(args []Value) (Value, error) {
	text, err := json.Marshal(args[0])
	return string(text), err
}

func readFile(scope *run.Scope, args []Value) (Value, error) {
	path := values.Format(args[0])
	if scope.WorktreeDir == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~/") {
		return scope.ReadFile(path)
	}
	text, err := scope.ReadFile(filepath.Join(scope.WorktreeDir, path))
	if workflowDir := filepath.Dir(scope.Workflow.Source.Path); err != nil && workflowDir != scope.Workflow.Source.Dir {
		if beside, err := scope.ReadFile(filepath.Join(workflowDir, path)); err == nil {
			return beside, nil
		}
	}
	return text, err
}

func words(args []Value) Value {
	if list := texts(args[0]); list != nil {
		return marked{Text: strings.Join(list, " "), List: list, Kind: shellbind.Words}
	}
	return marked{Text: values.Format(args[0]), Kind: shellbind.Words}
}

func findFunction(name string, count int) (function, error) {
	f, ok := functions()[name]
	switch {
	case !ok:
		known := append(slices.Sorted(maps.Keys(functions())), values.Namespaces...)
		return f, fmt.Errorf("there is no function %q%s", name, nearest.Suggest(name, known))
	case count < f.minArgs:
		return f, fmt.Errorf("%s needs %s, and got %d", name, display.Count(f.minArgs, "argument"), count)
	case count > f.maxArgs:
		return f, fmt.Errorf("%s takes %s, and got %d", name, display.Count(f.maxArgs, "argument"), count)
	}
	return f, nil
}

func (f function) call(scope *run.Scope, args []Value) (Value, error) {
	if f.lazy {
		return f.run(scope, args)
	}
	data, unescaped, size := make([]Value, len(args)), slices.Clone(args), 0
	hasEscaped := false
	for i, arg := range args {
		if f.chomps {
			arg = values.Chomp(arg)
		}
		var err error
		if data[i], err = values.Plain(arg); err != nil {
			return nil, err
		}
		text, _ := data[i].(string)
		size += len(text)
		if size > maxFunctionText {
			return nil, errFunctionText
		}
		if word, ok := arg.(marked); ok && word.Prose != "" {
			unescaped[i], hasEscaped = word.Text, true
		}
	}
	value, err := f.run(scope, data)
	if word, ok := value.(marked); err != nil || !hasEscaped || !values.IsText(value) || ok && word.Kind != shellbind.Word {
		return value, err
	}
	// An argument came from escape. A command quotes values itself, so it gets a second result, made without those quotes.
	prose := values.Format(value)
	value, err = f.call(scope, unescaped)
	if word, ok := value.(marked); ok {
		value = word.Text
	}
	return marked{Text: values.Format(value), Prose: prose, Kind: shellbind.Word}, err
}

// marked is the result of raw, words or escape. It says how a command is to take the text.
type marked shellbind.Piece

// PlainText implements values.Wrapper.
func (m marked) PlainText() string { return shellbind.Piece(m).String() }

func escaped(text string) marked {
	return marked{Text: text, Prose: shellbind.Escape(text), Kind: shellbind.Word}
}

// texts returns the items of a list as text, or nil for any other value.
func texts(value Value) []string {
	list, ok := value.([]Value)
	if !ok {
		return nil
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = values.Format(item)
	}
	return items
}

func length(args []Value) Value {
	switch value := args[0].(type) {
	case nil:
		return 0
	case []Value:
		return len(value)
	case values.Object:
		return len(value)
	case values.Record:
		return len(value.Names())
	}
	return len(values.Format(args[0]))
}

// index reads a missing key as empty, which makes it the way to test for one.
func index(args []Value) (Value, error) {
	from := args[0]
	for _, key := range args[1:] {
		value, err := values.Member(from, key)
		switch {
		case values.IsAbsent(err) && values.IsStates(from):
			return values.Unset{Reason: err}, nil
		case values.IsAbsent(err) && values.KindOf(from) == values.KindObject:
			return values.Unset{}, nil
		case values.IsText(from):
			if i, ok := key.(int); ok && i >= 0 && i < len(values.Format(from)) {
				value, err = int(values.Format(from)[i]), nil
			}
		}
		from = value
		if err != nil {
			return nil, err
		}
	}
	return from, nil
}

func slice(args []Value) (Value, error) {
	bounds := []int{0, length(args).(int)}
	size := bounds[1]
	for i, arg := range args[1:] {
		bound, ok := values.Number(arg).(int)
		bounds[i] = bound
		if !ok || bound < bounds[0] || bound < 0 || bound > size {
			return nil, fmt.Errorf("slice: the bound %s is outside 0 to %d, or before the start", values.Format(arg), size)
		}
	}
	if list, ok := args[0].([]Value); ok {
		return list[bounds[0]:bounds[1]], nil
	} else if values.KindOf(args[0]) == values.KindObject {
		return nil, errors.New("slice needs a list or text, and got an object")
	}
	return values.Format(args[0])[bounds[0]:bounds[1]], nil
}

func split(args []Value) (Value, error) {
	text, separator := values.Format(args[0]), values.Format(args[1])
	if strings.Count(text, separator) > maxSteps {
		return nil, fmt.Errorf("split makes more than %d pieces", maxSteps)
	}
	list := []Value{}
	for piece := range strings.SplitSeq(text, separator) {
		list = append(list, strings.TrimSpace(piece))
	}
	return list, nil
}

// tail returns the last lines of a text.
func tail(args []Value) (Value, error) {
	text := values.Format(args[0])
	count, err := strconv.Atoi(values.Format(args[1]))
	if err != nil || count < 1 {
		return nil, fmt.Errorf("tail needs a number of lines above 0, not %q", values.Format(args[1]))
	}
	lineEnd := len(text)
	for ; count > 0 && lineEnd >= 0; count-- {
		lineEnd = strings.LastIndexByte(text[:lineEnd], '\n')
	}
	return text[lineEnd+1:], nil
}

func join(args []Value) (Value, error) {
	items, separator := texts(args[0]), values.Format(args[1])
	if items == nil && args[0] != "" {
		return nil, fmt.Errorf("join needs a list, and got %s", values.KindOf(args[0]))
	} else if len(items)*len(separator) > maxFunctionText {
		return nil, errFunctionText
	}
	return strings.Join(items, separator), nil
}
