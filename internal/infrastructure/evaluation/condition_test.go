package evaluation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
	"awf/internal/infrastructure/evaluation"
)

func TestConditionsThatHold(t *testing.T) {
	scope := newScope(domain.Values{"sly": "' or true or '"})
	for _, source := range []string{
		"true", "1 < inputs.n < 5", "inputs.n * 2 == 6 && !inputs.dry", "inputs.n / 2 == 1.5", "inputs.n in 1..9", "inputs.name in ['Ann', 'Bo']",
		"inputs.id == '007' and inputs.id != '7'", "inputs.loose == '007' and inputs.loose == 7", "inputs.five > 4 and inputs.five + 1 == 6",
		"inputs.id + inputs.five == '0075'", "'v' + inputs.loose == 'v007'", "inputs.loose startsWith '00'", "len(inputs.loose) == 3",
		"not inputs.off and inputs.off == false", "inputs.note == nil and !inputs.note", "(inputs.note ?? 4) > 3", "(inputs.five ?? 4) == 5",
		"inputs.missing > 3 or true", "-inputs.five < 0 and abs(inputs.five) == 5", "'n' in inputs and 'later' not in states",
		`states.up.Output == 'up' and states.up.Output == 'up\n' and !(states.up.Output != 'up')`, "states.up.Output in ['up']",
		"states.up.Output endsWith 'p' and states.up.Output matches '^up$' and has_suffix(states.up.Output, 'up')",
		"int(states.count.Output) == 42 and states.count.Output == 42 and float(states.count.Output) > 41.5",
		"contains(states.up.Output, 'u') and states.up.Output not contains 'x'", "trim(states.up.Output) == 'up'",
		"states.up.JSON.ok == true and states.up.JSON.l[-1] == 2 and states.up.JSON.no.more == nil", "all(states.up.JSON.l, # > 0)",
		"states.up.exit_code == 0 and states.up.output == 'up' and states['my-step'].ExitCode == 4", "states.up.TokensInput == 2",
		"!(states.later.Output != 'up') and !(states.later.Output == 'up') and !(states.later.ExitCode < 1)",
		"!(trim(states.later.Output) != 'up') and !(int(states.later.Output) > 0) and states?.later?.Status == nil",
		"states.huge.Status == 'completed'", "loop.Item.size > 4 and loop.Parent.Item == 'row' and loop.index == 1",
		"env.USER == 'ann' and env.NO == nil and workflow.Name == 'demo'", "let x = inputs.n; x > 2 ? true : false",
		"now().Unix() > 5 and duration('1h') * 2 > duration('1h')", "sum([inputs.five, 1]) == 6 and repeat('a', inputs.five) == 'aaaaa'",
		"groupBy([1, 2], # % 2)[1][0] == 1 and split('a,b', ',') == ['a', 'b']", "'abcdefg'[:inputs.five] == 'abcde'",
		"loop.Index < {{.inputs.n}}", "'{{.states.up.Output}}' == 'up'", "{{.states.count.Output}} > 41", "'{{.inputs.sly}}' != 'x'",
		"!('a' == '{{.inputs.sly}}')", "!({{.states.later.Output}} != 'up')", "!('a' contains '{{')", "split('a,b', ',')[1] == 'b'",
	} {
		got, err := evaluation.New().Condition(text(source), scope)
		assert.NoError(t, err, source)
		assert.True(t, got, source)
		got, _ = evaluation.New().Condition(text("not ("+source+")"), scope)
		assert.False(t, got, source)
	}
}

func TestConditionErrorsSayWhereAndWhy(t *testing.T) {
	scope := newScope(nil)
	scope.Loop = nil
	for source, want := range map[string]string{
		"inputs.n":                     "true or false is needed here, and this is a number",
		"true and inputs.name > 3":     "w.yaml:10:26: condition: cannot order text against a number",
		"loop.Index == 0":              "loop exists only inside a loop",
		"input.n == 1":                 `w.yaml:10:5: condition: unknown name "input"; did you mean "inputs"?`,
		"states.huge.Output == ''":     "too large",
		"states.my-step.ExitCode == 4": "states['my-step']",
		"1 ==":                         "unexpected token",
	} {
		_, err := evaluation.New().Condition(text(source), scope)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestIntegerEvaluatesArithmetic(t *testing.T) {
	for source, want := range map[string]int{"7": 7, "{{.inputs.n}} + 1": 4, "{{.states.count.Output}}": 42, "(7 / 2) * 2 % 4 - -1": 3} {
		got, err := evaluation.New().Integer(text(source), newScope(nil))
		assert.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
	for _, source := range []string{"{{.inputs.name}}", "1.5", "1 / 0", ""} {
		_, err := evaluation.New().Integer(text(source), newScope(nil))
		assert.ErrorContains(t, err, "is not an integer", source)
	}
}

func TestConformNamesWhatDoesNotMatch(t *testing.T) {
	schema := text(`{"type":"object","required":["verdict"],"properties":{"score":{"type":"integer"}}}`)
	assert.NoError(t, evaluation.New().Conform(schema, object{"verdict": "ok", "score": 1}))
	assert.ErrorContains(t, evaluation.New().Conform(schema, object{}), "verdict")
	assert.ErrorContains(t, evaluation.New().Conform(schema, object{"verdict": "ok", "score": "high"}), "score")
}
