package evaluation_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/evaluation"
)

// scopeWithOutput returns a scope in which the step "count" has printed a text.
func scopeWithOutput(printed string) *run.Scope {
	scope := newScope(domain.Values{
		"max": "9", "no": "no", "zero": "0", "version": json.Number("3.10"), "nought": json.Number("0.00"), "mode": "0755", "id": "0",
	})
	scope.Workflow.States["count"].Type = workflow.StepType
	scope.States.Set("count", &run.Result{Status: run.Completed, Output: run.Stream{Text: run.Bytes(printed)}})
	return scope
}

func TestOutputCountsAsWhatItSpells(t *testing.T) {
	const out = "states.count.Output"
	for printed, sources := range map[string][]string{
		"0\n":       {out + " == 0", "0 == " + out, out + " in [0, 1]", out + " < 1", out + " != 1", "!" + out},
		"   10\r\n": {out + " > inputs.max", "trim(" + out + ") > inputs.max", out + " + 1 == 11", out + " / 4 == 2.5", "max(" + out + ", 3) == 10"},
		"true\n":    {out + " == true", out + " != false", out},
		"YES\n":     {"lower(" + out + ") == 'yes'", "len(" + out + ") == 3", out + " + '!' == 'YES!'", out + " != 0", `has_suffix(` + out + `, 'S')`},
		"a\nb\n":    {"len(split(" + out + `, '\n')) == 2`, "states.count.JSON == nil", "states.count.JSON.ok != true"},
		"3.1\n":     {out + " != inputs.version", out + " == 3.10"},
		`{"ok":true,"n":"7","prices":[2.50,1.10]}` + "\n": {
			"states.count.JSON.ok == true", "states.count.JSON.n > 5", "sum(states.count.JSON.prices) == 3.6",
			"sort(states.count.JSON.prices)[0] == 1.1", "all(states.count.JSON.prices, # > 1)", "2.5 in states.count.JSON.prices",
		},
	} {
		for _, source := range sources {
			got, err := evaluation.New().Condition(text(source), scopeWithOutput(printed))
			assert.NoError(t, err, source)
			assert.True(t, got, "%s after %q", source, printed)
		}
	}
}

func TestTemplatesReadValuesAsTheyAreSpelt(t *testing.T) {
	for source, want := range map[string]string{
		`{{eq .states.count.Output "10"}} {{eq .states.count.Output 10}} {{gt .states.count.Output .inputs.max}}`:    "true true true",
		`{{split .states.count.Output "\n"}} {{urlquery .states.count.Output}} {{.states.count.JSON}}`:               `["10"] 10 10`,
		`{{if .inputs.no}}a{{end}}{{if .inputs.zero}}b{{end}}{{if .inputs.nought}}c{{end}}{{if .inputs.id}}d{{end}}`: "d",
		`{{.inputs.version}} {{json .inputs.version}} {{.inputs.version * 10}} {{.inputs.mode + 1}}`:                 "3.10 3.10 31 756",
		`{{eq .inputs.version "3.10"}} {{eq .inputs.version "3.1"}} {{eq .inputs.version 3.1}}`:                      "true false true",
		`{{if .states.later}}a{{else}}b{{end}}{{with states.later.Output}}c{{end}}{{if .states.up}}d{{end}}`:         "bd",
		`{{or .states.later.Output "none"}} {{not (.states.later)}} {{eq .states.later.Status "failed"}}`:            "none true false",
	} {
		got, err := evaluation.New().Text(text(source), scopeWithOutput("10\n"))
		assert.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
	for source, want := range map[string]string{
		"{{.states.count.JSON.ok}}":  `the output of "count" is not JSON`,
		"{{if .states.latr}}{{end}}": `there is no state "latr"`,
		"{{.states.later}}":          `state "later" has not run`,
	} {
		_, err := evaluation.New().Text(text(source), scopeWithOutput("prose\n"))
		assert.ErrorContains(t, err, want, source)
	}
}

func TestAComparisonWithAStateThatHasNotRun(t *testing.T) {
	for source, want := range map[string]struct{ when, while bool }{
		"states.later.ExitCode != 0":                        {false, true},
		"0 != states['later'].exit_code":                    {false, true},
		"states[lower('LATER')]?.JSON.ok != true":           {false, true},
		"states.later.Output not contains 'x'":              {false, true},
		"states.later.ExitCode not in [0]":                  {false, true},
		"len(trim(states.later.Output)) == 0":               {false, true},
		"states.later.ExitCode + 1 != states.up.ExitCode":   {false, true},
		"'{{.states.later.Output}}' != 'up'":                {false, true},
		"not (states.later.Output contains 'x')":            {true, true},
		"states.later.ExitCode != 0 or inputs.n == 3":       {true, true},
		"states.later.Status != 'completed'":                {true, true},
		"'{{.states.later.Status}}' != 'completed'":         {true, true},
		"states.later.ExitCode == nil":                      {true, true},
		"(states.later.ExitCode ?? 0) == 0":                 {true, true},
		"states.up.JSON.missing != 1 and inputs.note != ''": {true, true},
	} {
		when, err := evaluation.New().Condition(text(source), newScope(nil))
		assert.NoError(t, err, source)
		assert.Equal(t, want.when, when, "when: %s", source)
		while, err := evaluation.New().While(text(source), newScope(nil))
		assert.NoError(t, err, source)
		assert.Equal(t, want.while, while, "while: %s", source)
	}
}

func TestUnreadInputsKnowsEachWayToReadOne(t *testing.T) {
	for source, want := range map[string][]string{
		"{{.inputs.a}} {{.inputs.bc}}":         {"b"},
		`"{{index .inputs \"b\"}}"`:            {"a"},
		"inputs['a'] == 1 or 'b' in inputs":    nil,
		"inputs?.a-1 > 0":                      {"b"},
		"inputs: [x] # the inputs (all) 'a'":   {"a", "b"},
		"{{json .inputs}}":                     nil,
		"{{index .inputs .loop.Item}}":         nil,
		"inputs[loop.Item] == 1":               nil,
		"{{range $k, $v := .inputs -}}{{end}}": nil,
	} {
		got := evaluation.New().UnreadInputs(&workflow.Workflow{Source: workflow.Source{Text: source}}, nil, []string{"a", "b"})
		assert.ElementsMatch(t, want, got, source)
	}
}
