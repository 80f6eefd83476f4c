// Package condition compiles, checks and evaluates the expressions of when, while and break_when, on top of Expr.
package condition

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/memo"
	"awf/internal/infrastructure/template"
	"awf/internal/infrastructure/values"
)

// Value is plain data, or one of the types of package values.
type Value = values.Value

// Engine evaluates conditions and caches their programs. It is safe for concurrent use.
type Engine struct {
	templates  *template.Engine
	conditions memo.Cache[*condition]
}

// New returns an Engine that renders the template actions inside conditions with templates.
func New(templates *template.Engine) *Engine { return &Engine{templates: templates} }

// condition is a compiled expression.
type condition struct {
	program *vm.Program
	// references lists what it reads of the scope.
	references      []reference
	enumComparisons []enumComparison
}

// reference is a chain of names from the top level of the scope.
type reference struct {
	offset int
	path   []string
}

// Evaluate runs a condition. If compareUnrun is set, the fields of a state that has not run are compared as nil.
// Otherwise any comparison with such a field is false.
func (e *Engine) Evaluate(written string, scope *run.Scope, compareUnrun bool) (bool, error) {
	written = e.withoutBraces(written)
	source, environment := written, values.Object{"$scope": values.Root(scope), "$compareUnrun": compareUnrun}
	if e.templates.IsValid(source) {
		r := e.templates.Render(source, scope, template.Lenient)
		if len(r.Errors) > 0 {
			return false, r.Errors[0]
		}
		var arguments []Value
		source, arguments = parameterize(r.Pieces)
		environment["$values"] = arguments
		environment["$rankedValues"] = rankedValues(written, r.Pieces, arguments)
		environment["$ranValues"] = valuesWhere(r, func(printed Value) bool { return !template.IsUnrunField(printed) })
	}
	c, err := e.conditions.Get(source, compileCondition)
	if err == nil {
		var result Value
		if result, err = vm.Run(c.program, environment); err == nil {
			return result == true, nil
		}
	}
	return false, conditionError(written, source, err)
}

// conditionError rewords an error of Expr. Its offset is kept only if interpolation did not change the text.
func conditionError(written, compiled string, err error) error {
	offset := 0
	if cause, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(strings.NewReplacer("[]interface {}", "list", "map[string]interface {}", "object",
			"interface {}", "value", "<nil>", "nil", "float64", "number").Replace(cause.Message))
		if written == compiled {
			offset = byteOffset(written, cause.From)
		}
	}
	return values.OffsetError{Err: fmt.Errorf("condition: %w", err), Offset: offset}
}

func byteOffset(source string, characters int) int {
	runes := []rune(source)
	return len(string(runes[:min(max(characters, 0), len(runes))]))
}
