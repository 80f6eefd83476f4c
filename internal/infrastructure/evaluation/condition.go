package evaluation

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
)

// condition is a compiled expression.
type condition struct {
	program *vm.Program
	// references lists what it reads of the scope.
	references []reference
	wordTests  []wordTest
}

// reference is a chain of names from the top level of the scope.
type reference struct {
	offset int
	path   []string
}

// Condition implements ports.Evaluator.
func (e *Evaluator) Condition(text domain.Text, scope *run.Scope) (bool, error) {
	return e.evaluate(text, scope, false)
}

// While implements ports.Evaluator.
func (e *Evaluator) While(text domain.Text, scope *run.Scope) (bool, error) {
	return e.evaluate(text, scope, true)
}

// evaluate runs a condition. If compareUnrun is set, the fields of a state that has not run are compared as nil.
func (e *Evaluator) evaluate(text domain.Text, scope *run.Scope, compareUnrun bool) (bool, error) {
	source, environment := text.Source, object{"$scope": rootOf(scope), "$compareUnrun": compareUnrun}
	if e.isInterpolated(source) {
		r := e.render(source, scope, lenient)
		if len(r.faults) > 0 {
			return false, located(text, r.faults[0])
		}
		source, environment["$values"] = parameterize(r.pieces)
		environment["$ranValues"] = r.valuesWhere(func(printed Value) bool { return !isUnrunField(printed) })
	}
	c, err := e.conditions.Get(source, compileCondition)
	if err == nil {
		var result Value
		if result, err = vm.Run(c.program, environment); err == nil {
			return result == true, nil
		}
	}
	return false, located(text, conditionFault(text.Source, source, err))
}

// valuesWhere returns the set of the indices that parameterize gives to the printed values that pass a test.
func (r *renderer) valuesWhere(test func(printed Value) bool) object {
	indices, count := object{}, 0
	for _, piece := range r.pieces {
		if piece.Kind == shellbind.Code {
			continue
		}
		if test(r.placeholders[piece.Offset]) {
			indices[strconv.Itoa(count)] = true
		}
		count++
	}
	return indices
}

// isInterpolated is false for a condition that only looks for "{{".
func (e *Evaluator) isInterpolated(condition string) bool {
	if !domain.IsTemplate(condition) {
		return false
	}
	_, err := e.parsed.Get(condition, parseTemplate)
	return err == nil
}

// conditionFault has an offset only if the compiled text is the written one.
func conditionFault(written, compiled string, err error) error {
	offset := 0
	if cause, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(strings.NewReplacer("[]interface {}", "list", "map[string]interface {}", "object",
			"interface {}", "value", "<nil>", "nil", "float64", "number").Replace(cause.Message))
		if written == compiled {
			offset = byteOffset(written, cause.From)
		}
	}
	return fault{fmt.Errorf("condition: %w", err), offset}
}

func byteOffset(source string, characters int) int {
	runes := []rune(source)
	return len(string(runes[:min(max(characters, 0), len(runes))]))
}

// parameterize returns an interpolated condition with a reference in place of each value, in string literals too.
func parameterize(pieces []shellbind.Piece) (source string, values []Value) {
	var code strings.Builder
	quote, escaped := "", false
	for _, piece := range pieces {
		if piece.Kind != shellbind.Code {
			name, text := "$values["+strconv.Itoa(len(values))+"]", strings.TrimRight(piece.Text, "\n")
			var value Value = input{text: text}
			switch {
			case quote != "":
				name, value = quote+"+"+name+"+"+quote, text
			case piece.List != nil:
				value, _ = domain.ParseJSON(text)
			case text == "":
				value = unset{}
			}
			code.WriteString(name)
			values = append(values, value)
			continue
		}
		for _, r := range piece.Text {
			switch c := string(r); {
			case quote == "" && strings.ContainsRune("'\"`", r):
				code.WriteString("(" + c)
				quote = c
			case c == quote && !escaped:
				code.WriteString(c + ")")
				quote = ""
			default:
				code.WriteString(c)
			}
			escaped = r == '\\' && !escaped && quote != "`"
		}
	}
	return code.String(), values
}
