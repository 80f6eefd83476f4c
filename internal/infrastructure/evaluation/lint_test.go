package evaluation_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/evaluation"
	"awf/internal/ports"
)

type files struct{ ports.WorkflowFiles }

func (files) Dirs() map[string]string          { return nil }
func (files) Resolve(kind, rest string) string { return "/" + kind + "/" + rest }
func (files) Role(name string) (string, error) { return "", errors.New("no role " + name) }

func (files) Template(path string) (domain.Text, bool, error) {
	if path != "/scripts/a.sh" {
		return domain.Text{}, false, errors.New("no file " + path)
	}
	return domain.Text{Source: "\necho {{.state}}", Pos: domain.Position{File: path, Line: 1, Column: 1}, Block: true}, true, nil
}

func diagnose(state workflow.State) []string {
	workflow := newScope(nil).Workflow
	workflow.States["up"] = &state
	var lines []string
	for _, d := range append(evaluation.New().Check(workflow), evaluation.New().Lint(workflow, files{})...) {
		lines = append(lines, d.String())
	}
	return lines
}

func command(source string) workflow.State {
	return workflow.State{Action: &workflow.Step{Command: text(source)}}
}

func when(source string) workflow.State {
	return workflow.State{Transitions: []workflow.Transition{{When: text(source)}}}
}

func TestEachFaultIsFoundOnceWithItsPosition(t *testing.T) {
	for want, state := range map[string]workflow.State{
		`w.yaml:10:5: a state has no field "ExitCod"; did you mean "ExitCode"?`:         when("states.up.ExitCod == 0"),
		`w.yaml:10:14: there is no state "latr"; did you mean "later"?`:                 when("true and states.latr.Output == ''"),
		`w.yaml:10:5: condition: unknown name "trimm"; did you mean "trim"?`:            when("trimm('a') == ''"),
		`w.yaml:10:5: warning: input "nite" is not declared; did you mean "note"?`:      when("inputs.nite == ''"),
		"w.yaml:10:17: condition: error parsing regexp: missing closing ): `(`":         when("'a' matches '('"),
		`w.yaml:10:12: there is no function "trimspace"; did you mean "trimSpace"?`:     command("echo {{trimspace 1}}"),
		`w.yaml:10:7: split needs 2 arguments, and got 1`:                               command("{{split 1}}"),
		`w.yaml:10:26: a state has no field "Stdrr"; did you mean "Stderr"?`:            command("{{with .states.up}}{{.Stdrr}}{{end}}"),
		`w.yaml:10:33: a state has no field "Stdrr"; did you mean "Stderr"?`:            command("{{$s := .states.my-step}}{{($s).Stdrr}}"),
		`w.yaml:10:7: Output is text, and has no field "a"`:                             command("{{.states.up.Output.a}}"),
		`w.yaml:10:7: warning: loop exists only inside a loop`:                          command("{{.loop.Item}}"),
		"w.yaml:11:10: shell syntax: reached EOF without closing quote `\"`":            command("echo {{.inputs.id}}\necho \"a"),
		`w.yaml:10:5: no file b.sh`:                                                     {Action: &workflow.Step{ScriptFile: text("b.sh")}},
		`/scripts/a.sh:2:8: the top level has no field "state"; did you mean "states"?`: {Action: &workflow.Step{ScriptFile: text("{{.awf.scripts_dir}}/a.sh")}},
		`w.yaml:10:5: no role critic`:                                                   {Action: &workflow.Agent{Role: text("critic")}},
		`w.yaml:10:5: output_schema is not a JSON Schema: unexpected end of JSON input`: {Action: &workflow.Agent{OutputSchema: text("{")}},
		`w.yaml:10:7: there is no function "x"`:                                         {Action: &workflow.Terminal{Message: text("{{x}}")}},
	} {
		assert.Equal(t, []string{want}, diagnose(state))
	}
}

func TestWhatWorksIsNotFaulted(t *testing.T) {
	for _, state := range []workflow.State{
		{},
		when("'a' < states.up.Output < 'z'"),
		when("states.up.exit_code == 0 and states['my-step'].JSON.a.b and contains(inputs.id, 'a')"),
		when("{{.inputs.id}} > 3 and '{{.inputs.note}}' != ''"),
		command(`{{.awf.scripts_dir}}/x {{(index .states "my-step").Output | len | printf "%d"}} {{inputs.id}}`),
		command(`{{range $x := split .inputs.id ","}}echo {{.any}} {{$x}} {{$.workflow.id}}; {{end}}`),
		command(`{{if eq .inputs.id "a"}}if true; then{{else}}if false; then{{end}} echo $(({{.inputs.id * 2}})); fi`),
		{Type: workflow.ForEachType, Action: &workflow.Loop{MaxIterations: text("{{.loop}} {{index .states .states.up.Output}}")}},
		command(`echo "a {{raw .inputs.id}}`),
		command("#!/usr/bin/python3\nprint((1))"),
		{Action: &workflow.Step{ScriptFile: text("{{.inputs.id}}.sh")}},
	} {
		assert.Empty(t, diagnose(state))
	}
}
