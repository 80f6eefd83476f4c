package template

import (
	"slices"

	"awf/internal/infrastructure/values"
)

// comparisonOperands returns the arguments of a comparison as plain data, but for text that counts as what it spells.
func comparisonOperands(args []Value) ([]Value, error) {
	data := slices.Clone(args)
	for i, arg := range args {
		if values.IsLoose(arg) {
			continue
		}
		var err error
		if data[i], err = values.Plain(arg); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// equality returns eq, or for false ne. It is true if the first argument equals any of the others.
func equality(want bool, maxArgs int) function {
	return lazy(fallible(2, maxArgs, func(args []Value) (Value, error) {
		data, err := comparisonOperands(args)
		if err != nil {
			return nil, err
		}
		return slices.ContainsFunc(data[1:], func(other Value) bool { return values.Equal(data[0], other) }) == want, nil
	}))
}

func ordering(operator string) function {
	return chomping(fallible(2, 2, func(args []Value) (Value, error) {
		a, b := args[0], args[1]
		if values.IsNumber(a) != values.IsNumber(b) && (a == "" || b == "") {
			return false, nil
		} else if values.Number(a) != nil && values.Number(b) != nil {
			a, b = values.Number(a), values.Number(b)
		}
		return values.Apply(operator, a, b)
	}))
}
