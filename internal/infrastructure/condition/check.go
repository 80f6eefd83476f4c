package condition

import (
	"cmp"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/template"
	"awf/internal/infrastructure/values"
)

// Check returns the errors and warnings of a condition, given a scope in which every state has an empty result.
func (e *Engine) Check(written string, scope *run.Scope) (problems []error) {
	written = e.withoutBraces(written)
	source, interpolated := written, map[string]values.EnumField{}
	if e.templates.IsValid(written) {
		r := e.templates.Render(written, scope, template.Check)
		problems = r.Errors
		if r.CodeDependsOnRun {
			return problems
		}
		source, _ = parameterize(r.Pieces)
		for _, field := range []values.EnumField{values.StatusField, values.ErrorKindField} {
			for index := range valuesWhere(r, func(printed Value) bool { return printed == field }) {
				interpolated[index] = field
			}
		}
	}
	compiled, err := e.conditions.Get(source, compileCondition)
	if err != nil {
		return append(problems, conditionError(written, source, err))
	}
	for _, test := range compiled.enumComparisons {
		if source != written {
			test.offset = 0
		}
		if field := cmp.Or(test.field, interpolated[test.value]); field != "" && field.Check(test.text) != nil {
			problems = append(problems, values.OffsetError{Err: field.Check(test.text), Offset: test.offset})
		}
	}
	for _, ref := range compiled.references {
		if source != written {
			ref.offset = 0
		}
		var value Value = values.Root(scope)
		for _, name := range ref.path {
			if value, err = values.CheckMember(scope, value, name); err != nil {
				problems = append(problems, values.OffsetError{Err: err, Offset: ref.offset})
			}
		}
	}
	return problems
}
