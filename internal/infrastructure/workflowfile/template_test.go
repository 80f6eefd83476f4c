package workflowfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/workflowfile"
)

const echoTemplate = `name: echo
parameters:
  - {name: text, required: true}
  - {name: limit, default: 5}
  - {name: dir}
states:
  other: {type: step, command: wrong}
  echo:
    type: step
    command: echo {{parameters.text}}
    timeout: {{parameters.limit}}
    dir: "{{parameters.dir}}"
    retry: {max_attempts: "{{parameters.limit}}"}
    on_failure: nowhere
`

func TestTemplateSuppliesTheWorkAndTheStateTheRoutes(t *testing.T) {
	w := load(t, states("a: {use_template: echo, parameters: {text: '{{parameters.limit}}'}, on_success: b}",
		"b: {type: step, command: dummy, use_template: echo, parameters: {text: 1.10, limit: 2}, timeout: 9, on_success: done}"), "echo", echoTemplate)
	a, b := w.States["a"], w.States["b"]
	command := domain.Text{Source: "echo {{parameters.limit}}", Pos: domain.Position{File: "echo.yaml", Line: 10, Column: 14}}
	assert.Equal(t, &workflow.Step{Command: command}, a.Action)
	assert.Equal(t, []any{"5", 5, ""}, []any{a.Timeout.Source, a.Retry.MaxAttempts, a.OnFailure.Source})
	assert.Equal(t, []any{"echo 1.10", "9", 2}, []any{b.Action.(*workflow.Step).Command.Source, b.Timeout.Source, b.Retry.MaxAttempts})

	again, problems := workflowfile.Parse(w.Source, nil)
	require.Empty(t, problems)
	assert.Equal(t, w, again, "the source alone loads it again")
}

func TestTemplatesUseTemplatesOfAnyType(t *testing.T) {
	w := load(t, states("a: {type: step, command: dummy, use_template: outer, parameters: {tools: [Read, Grep]}, on_success: done}"),
		"outer", "parameters: [{name: tools}]\nstates: {s: {use_template: inner, parameters: {t: '{{parameters.tools}}'}}}",
		"inner", "parameters: [{name: t}]\nstates: {s: {type: agent, provider: p, prompt: 'Use {{parameters.t}}', options: {allowed_tools: '{{parameters.t}}'}}}")
	agent := w.States["a"].Action.(*workflow.Agent)
	assert.Equal(t, `Use ["Read","Grep"]`, agent.Prompt.Source)
	assert.Equal(t, []any{"text:Read", "text:Grep"}, sources(agent.Options["allowed_tools"]))
}

func TestTemplateProblemsPointIntoTheRightFile(t *testing.T) {
	templates := []string{
		"echo", echoTemplate,
		"self", "states: {s: {use_template: self}}",
		"typo", "parameters: [{name: text}]\nstates: {s: {type: step, command: 'a {{parameters.txet}}'}}",
	}
	for i := range 20 {
		next := fmt.Sprintf("parameters: [{name: p, default: x}]\nstates: {s: {use_template: %%s%d, parameters: {p: '%%s'}}}", i+1)
		templates = append(templates, fmt.Sprint("deep", i), fmt.Sprintf(next, "deep", "x"),
			fmt.Sprint("wide", i), fmt.Sprintf(next, "wide", strings.Repeat("{{parameters.p}}", 50)))
	}
	for use, want := range map[string]string{
		"echo": `w.yaml:5:39: template "echo" needs the parameter "text"`,
		"echo, parameters: {text: x, limit: soon}": `w.yaml:5:74: "soon" is not a duration`,
		"none":  `w.yaml:5:39: no template none`,
		"self":  `self.yaml:1:28: template "self" uses itself: self > self`,
		"typo":  `typo.yaml:2:38: there is no parameter "txet"; did you mean "text"?`,
		"deep0": `templates nest deeper than the limit of 16`,
		"wide0": `expand to more than the limit of 16 MiB`,
	} {
		_, problems := parse(states("a: {on_success: done, use_template: "+use+"}"), templates...)
		if assert.NotEmpty(t, problems, use) {
			assert.Contains(t, problems[0], want)
		}
	}
}
