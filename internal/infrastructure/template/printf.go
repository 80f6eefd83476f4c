package template

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"awf/internal/infrastructure/values"
)

// printable gives each verb of printf the form of a value that it expects, and stops at the limit on text.
type printable struct {
	value Value
	size  *int
}

func (p printable) Format(state fmt.State, verb rune) {
	value := p.value
	switch n := values.Number(value); {
	case strings.ContainsRune("eEfFgG", verb) && n != nil:
		value = values.Float(n)
	case verb == 'd' && n != nil && values.Float(n) == float64(int(values.Float(n))):
		value = n
		if float, ok := n.(float64); ok {
			value = int(float)
		}
	case strings.ContainsRune("sqv", verb):
		value = values.Format(value)
	}
	width, _ := state.Width()
	precision, _ := state.Precision()
	*p.size += width + precision + len(values.Format(value))
	if *p.size <= maxFunctionText {
		fmt.Fprintf(state, fmt.FormatString(state, verb), value)
	}
}

var hugeWidth = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[-+# 0]*(\d*\.)?[1-9]\d{7}`) })

func printf(args []Value) (Value, error) {
	layout, size := values.Format(args[0]), 0
	if hugeWidth().MatchString(strings.ReplaceAll(layout, "%%", "")) {
		return nil, errors.New("printf: a width or precision is above 1000000")
	}
	for i, arg := range args {
		if _, whole := arg.(int); !whole || !strings.Contains(layout, "*") || len(layout) > 100 { // * takes only a true int.
			args[i] = printable{arg, &size}
		}
	}
	if text := fmt.Sprintf(layout, args[1:]...); size <= maxFunctionText {
		return strings.ReplaceAll(text, fmt.Sprintf("%T=", printable{}), ""), nil // fmt names the type of a spare argument.
	}
	return nil, errFunctionText
}
