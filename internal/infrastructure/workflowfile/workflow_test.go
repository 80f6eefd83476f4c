package workflowfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/workflowfile"
)

// parse loads w.yaml. templates holds pairs of a name and a text.
func parse(text string, templates ...string) (*workflow.Workflow, []string) {
	workflow, problems := workflowfile.Parse(workflow.Source{Path: "w.yaml", Text: text}, func(name string) (workflow.File, error) {
		for i := 0; i < len(templates); i += 2 {
			if templates[i] == name {
				return workflow.File{Path: name + ".yaml", Text: templates[i+1]}, nil
			}
		}
		return workflow.File{}, fmt.Errorf("no template %s", name)
	})
	var lines []string
	for _, problem := range problems {
		lines = append(lines, problem.String())
	}
	return workflow, lines
}

func load(t *testing.T, text string, templates ...string) *workflow.Workflow {
	t.Helper()
	workflow, problems := parse(text, templates...)
	require.Empty(t, problems)
	return workflow
}

// states makes a workflow that starts at state a, on line 5, and can end at done.
func states(lines ...string) string {
	return "name: w\nstates:\n  initial: a\n  done: {type: terminal}\n  " + strings.Join(lines, "\n  ") + "\n"
}

const step = "a: {type: step, command: x, on_success: done}"

func sources(value domain.Value) domain.Value {
	return domain.MapLeaves(value, func(leaf domain.Value) domain.Value {
		if text, ok := leaf.(domain.Text); ok {
			return "text:" + text.Source
		}
		return leaf
	})
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, problems := parse(states(
		"a:",
		"  type: step",
		"  command: x",
		"  on_succss: done",
		"  on_failure: doen",
		"  timeout: soon",
		"  prompt_file: p.md",
		"  retry: {backoff: linaer, jitter: 2}",
		"orphan: {type: terminal}"))
	assert.Equal(t, []string{
		`w.yaml:5:3: state "a" has nowhere to go after a success: add on_success`,
		`w.yaml:8:5: warning: unknown key "on_succss" in step state "a"; did you mean "on_success"?`,
		`w.yaml:9:17: there is no state "doen"; did you mean "done"?`,
		`w.yaml:10:14: "soon" is not a duration such as 30, 500ms or 1m30s`,
		`w.yaml:11:5: warning: prompt_file has no effect on step state "a"; it belongs to agent`,
		`w.yaml:12:22: "linaer" is not one of constant, linear, exponential; did you mean "linear"?`,
		`w.yaml:12:38: expected at most 1, found "2"`,
		`w.yaml:13:3: warning: state "orphan" is unreachable`,
	}, problems)
}

func TestOneFaultGivesOneProblem(t *testing.T) {
	with := func(keys string) string { return states("a: {type: step, command: x, on_success: done, " + keys + "}") }
	for want, text := range map[string]string{
		`2:1: invalid YAML: this line is indented with a tab`:                                                     "states:\n\ta: 1",
		`3:1: invalid YAML: found unexpected end of stream, while scanning a quoted scalar that starts on line 1`: "name: 'w\nb: 1\n",
		`2:3: invalid YAML: control characters`:                                                                   "name: w\na:\x01",
		`1:1: expected a map for the workflow, found a list`:                                                      "- a",
		`6:1: key "name" is repeated; it also stands on line 1`:                                                   states(step) + "name: x",
		`YAML reads a value that starts with {{ as a map`:                                                         with("dir: {{.inputs.x}}"),
		`"aprove" in step state "a", so nothing would be asked`:                                                   with("aprove: true"),
		`"requires_approval" in step state "a", so nothing would be`:                                              with("requires_approval: true"),
		`terminal state "a" cannot ask for approval`:                                                              "name: w\nstates: {initial: a, a: {type: terminal, approve: true}}",
		`mcp_proxy is not supported`:                                                                              with("mcp_proxy: {enabled: true}"),
		`this workflow needs "db"`:                                                                                states(step) + "plugins: {db: awf-plugin-db}",
		`type "db.query" needs the plugin "db"`:                                                                   states("a: {type: db.query, config: {}, on_success: done}"),
		`provider "custom" is not supported`:                                                                      states("a: {type: agent, provider: custom, prompt: x, on_success: done}"),
		`has both "command" and "script_file"`:                                                                    with("script_file: y"),
		`agent state "a" needs "prompt" or "prompt_file"`:                                                         states("a: {type: agent, provider: claude, on_success: done}"),
		`"a" is not an agent state`:                                                                               states("a: {type: step, command: x, on_success: b}", "b: {type: agent, provider: p, prompt: x, conversation: {continue_from: a}, on_success: done}"),
		`warning: an exit status lies between 1 and 255`:                                                          with("on_failure: {message: x, status: 256}"),
		`warning: output has no effect`:                                                                           with("output: {max_size: 1MB}"),
		`"number" is not one of string, integer, boolean`:                                                         states(step) + "inputs: [{name: n, type: number}]",
		`invalid pattern`: states(step) + "inputs: [{name: n, validation: {pattern: '('}}]",
		`warning: the default of "n" breaks its own rules: "5" is not`: states(step) + "inputs: [{name: n, type: integer, default: 5, validation: {enum: [1, 2]}}]",
		`the workflow needs a state of type terminal`:                  "name: w\nstates: {initial: a, a: {type: step, command: x, on_success: a}}",
		`there is no state "typo"`:                                     states("a: {type: parallel, parallel: [typo], on_success: done}"),
		`terminal state "done" cannot be a branch`:                     states("a: {type: parallel, parallel: [done], on_success: done}"),
		`"b" is listed twice in "a"`:                                   states("a: {type: for_each, items: x, body: [b, b], on_complete: done}", "b: {type: step, command: x}"),
		`state "a" contains itself`:                                    states("a: {type: for_each, items: x, body: [b], on_complete: done}", "b: {type: parallel, parallel: [a]}"),
		`state "a" has nowhere to go after a success`:                  states("a: {type: step, command: 'test -f x || exit 1', on_failure: done}"),
		`state "tidy" has nowhere to go after a success`:               states("a: {type: while, while: x, body: [b], on_complete: done}", "b: {type: step, command: x, on_failure: tidy}", "tidy: {type: step, command: x}"),
		`loop "a" has nowhere to go when it ends`:                      states("a: {type: while, while: x, body: [b], on_failure: done}", "b: {type: step, command: x, on_success: a}"),
		`warning: the run fails if no transition of "a" matches`:       states("a: {type: step, command: x, transitions: [{when: x, goto: done}]}"),
		`warning: on_success has no effect on loop "b"`:                states("a: {type: while, while: x, body: [b], on_complete: done}", "b: {type: while, while: x, body: [c], on_success: done}", "c: {type: step, command: x}"),
	} {
		_, problems := parse(text)
		if assert.Len(t, problems, 1, want) {
			assert.Contains(t, problems[0], want)
		}
	}
}

func TestStatesThatNeedNoRouteForSuccess(t *testing.T) {
	load(t, states(`a: {type: step, command: "echo no; exit 3", on_failure: done}`))
	load(t, states(`a: {type: step, command: false, on_failure: done}`))
	load(t, states("a: {type: parallel, parallel: [b], on_success: done}", "b: {type: step, command: x}"))
	load(t, states("a: {type: while, while: x, body: [b]}", "b: {type: while, while: x, body: [c]}", "c: {type: step, command: x, on_success: done}"))
}

func TestLoops(t *testing.T) {
	w := load(t, states("a: {type: WHILE, until: x > 1, max_iterations: 0, body: [b], on_success: done}",
		"b: {type: for_each, items: [a, 2, {on: 2024-01-02}, 99999999999999999999, .inf], body: [c]}", "c: {type: command, command: x}"))
	outer := w.States["a"].Action.(*workflow.Loop)
	assert.Equal(t, "!(x > 1)", outer.While.Source)
	assert.False(t, outer.MaxIterations.IsSet())
	assert.Equal(t, "done", w.States["a"].OnSuccess.Source)
	assert.Equal(t, []any{"text:a", 2, map[string]any{"on": "text:2024-01-02"}, json.Number("99999999999999999999"), "text:.inf"},
		sources(w.States["b"].Action.(*workflow.Loop).Items))
	assert.Equal(t, []string{"done", "a", "b", "c"}, w.Order)
}

func TestScalarsUsedAsTextKeepTheirSpelling(t *testing.T) {
	w := load(t, states("a: {type: step, command: true, on_success: done}")+`version: 1.10
inputs:
  - {name: id, type: string, default: 007}
  - {name: python, default: 3.10, validation: {enum: [3.9, 3.10]}}
  - {name: day, default: 2024-01-02}
  - {name: n, type: integer, default: 2, validation: {enum: [01, 2], min: 0}}
  - {name: list, default: [a, 1.5, true], secret: true}
  - {name: empty, default: ""}
`)
	assert.Equal(t, "true", w.States["a"].Action.(*workflow.Step).Command.Source)
	assert.Equal(t, "1.10", w.Version)
	var defaults []any
	for _, in := range w.Inputs {
		defaults = append(defaults, in.Default)
	}
	assert.Equal(t, []any{"007", json.Number("3.10"), "2024-01-02", 2, []any{"a", 1.5, true}, ""}, defaults)
	assert.Equal(t, []string{"1", "2"}, w.Inputs[3].Enum)
	assert.True(t, w.Inputs[4].Secret)
}

func TestTextPointsAtItsCharacters(t *testing.T) {
	for written, want := range map[string]string{
		"echo X":                          "w.yaml:8:19",
		`"é X"`:                           "w.yaml:8:17",
		"&c !!str 'X'":                    "w.yaml:8:24",
		"| # note\n\n       a\n        X": "w.yaml:11:9",
		"|2\n        a\n      X":          "w.yaml:10:7",
		">\n      a X":                    "w.yaml:9:9",
	} {
		text := states("a:", "  type: step", "  on_success: done", "  command: "+written)
		for _, file := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
			command := load(t, file).States["a"].Action.(*workflow.Step).Command
			assert.Equal(t, want, command.At(strings.Index(command.Source, "X")).String(), written)
			assert.NotContains(t, command.Source, "\r")
		}
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	w := load(t, "defaults: &d {type: step, timeout: 5, command: old}\nx-more: &m {timeout: 9, on_success: done}\n"+
		states("a: {command: new, <<: [*d, *m]}"))
	assert.Equal(t, "new", w.States["a"].Action.(*workflow.Step).Command.Source)
	assert.Equal(t, domain.Text{Source: "5", Pos: domain.Position{File: "w.yaml", Line: 1, Column: 36}}, w.States["a"].Timeout)
}

func TestRetryHooksAndInlineFailure(t *testing.T) {
	a := load(t, states("a:", "  type: step", "  command: x", "  on_success: done", "  on_failure: {message: no}",
		"  retry: {initial_delay: 200, max_delay: 2s}", "  hooks: {pre: [{log: hi}]}", "  pre_hook: {command: c, timeout: 3}")).States["a"]
	assert.Equal(t, &workflow.Retry{MaxAttempts: 1, InitialDelay: 200 * time.Millisecond, MaxDelay: 2 * time.Second, Backoff: workflow.Constant, Multiplier: 2}, a.Retry)
	require.Len(t, a.Pre, 2)
	assert.Equal(t, []any{"hi", "c", 3 * time.Second}, []any{a.Pre[0].Log.Source, a.Pre[1].Command.Source, a.Pre[1].Timeout})
	assert.Equal(t, []any{true, "no", 1}, []any{a.InlineFailure.Failure, a.InlineFailure.Message.Source, a.InlineFailure.ExitStatus})
}

func TestApprovalAsksWithTheLiteralName(t *testing.T) {
	for written, want := range map[string]string{
		"approve: true": `Run {{"{{"}}b}}?`, "approval_gate: true": `Run {{"{{"}}b}}?`, "approve: false": "", "approve: Ship?": "Ship?",
	} {
		w := load(t, states("a: {type: step, command: x, on_success: '{{b}}'}", "'{{b}}':", "  type: step", "  command: x", "  on_success: done", "  "+written))
		assert.Equal(t, want, w.States["{{b}}"].Approve.Source, written)
	}
}

func TestAgent(t *testing.T) {
	agent := load(t, states("a: {type: agent, provider: claude, prompt: x, on_success: done, permissions: allow-reads, conversation: {},",
		"  skills: [go, {path: ./s}], output_schema: {type: object, maxProperties: 2},",
		"  options: {allowedTools: Read, dangerouslySkipPermissions: true, topP: 1, top_p: 0.5}}")).States["a"].Action.(*workflow.Agent)
	assert.Equal(t, map[string]any{"allowed_tools": "text:Read", "dangerously_skip_permissions": true, "top_p": 0.5}, sources(map[string]any(agent.Options)))
	assert.JSONEq(t, `{"type": "object", "maxProperties": 2}`, agent.OutputSchema.Source)
	assert.Equal(t, []any{workflow.AllowReads, true, "go", "./s"}, []any{agent.Permissions, agent.KeepSession, agent.Skills[0].Name.Source, agent.Skills[1].Path.Source})
}

func TestNestedCallAndOutputs(t *testing.T) {
	w := load(t, states("a: {type: call_workflow, call_workflow: {workflow: sum, inputs: {v: 1.10}, outputs: {total: sum}, timeout: 9}, on_success: done}")+
		"outputs: [{name: x, from: states.a.Output}, {name: y, from: 'n={{.inputs.n}}'}]")
	call := w.States["a"].Action.(*workflow.Call)
	assert.Equal(t, []any{"sum", "text:1.10", "sum", "9"}, []any{call.Workflow.Source, sources(call.Inputs["v"]), call.Outputs["total"].Source, w.States["a"].Timeout.Source})
	assert.Equal(t, []string{"{{.states.a.Output}}", "n={{.inputs.n}}"}, []string{w.Outputs[0].From.Source, w.Outputs[1].From.Source})
}

func chain(steps int, route string) string {
	var text strings.Builder
	text.WriteString("name: w\ndescription: A chain\nstates:\n  initial: s0\n")
	for i := range steps {
		fmt.Fprintf(&text, "  s%d:\n    type: step\n    command: echo %[1]d\n    on_success: %s%d\n", i, route, i+1)
	}
	fmt.Fprintf(&text, "  s%d:\n    type: terminal\n", steps)
	return text.String()
}

func TestLimits(t *testing.T) {
	bomb, nested := "a0: &a0 [x]\n", []string{"a: {type: parallel, parallel: [p0], on_success: done}", "p200: {type: step, command: x}"}
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for i := range 200 {
		nested = append(nested, fmt.Sprintf("p%d: {type: parallel, parallel: [p%d]}", i, i+1))
	}
	for want, text := range map[string]string{
		"expand to more than the limit of 16 MiB": bomb,
		"this value contains itself":              "a: &a {<<: *a}",
		"exceeded max depth of 100":               "a: " + strings.Repeat("[", 1<<20),
		"nest deeper than the limit of 100":       states(nested...),
	} {
		_, problems := parse(text)
		if assert.Len(t, problems, 1, want) {
			assert.Contains(t, problems[0], want)
		}
	}
	assert.Len(t, load(t, chain(10000, "s")).States, 10001)
}

func TestListingIsTheSameInEveryLayout(t *testing.T) {
	head := "name: w\ndescription: Hi\ninputs: [{name: n}]\n"
	for _, text := range []string{
		head + "states:\n  initial: a\n# note\n\n  description: {}\n",
		"states:\n  initial: a\n" + head,
		"name: w\nstates:\r  x: &d Hi\rdescription: *d\rinputs: [{name: n}]",
		"name: w\nstates:\n  x: &d {description: Hi, inputs: [{name: n}]}\n<<: *d\n",
		"{name: w,\nstates: {},\n description: Hi, inputs: [{name: n}]}",
		"---\n" + head + "states: {}\n---\ndescription: other\n",
	} {
		listing := workflowfile.Describe(workflow.File{Path: "w.yaml", Text: text})
		assert.Equal(t, []any{"", "Hi", []string{"n"}}, []any{listing.Problem, listing.Description, workflow.InputNames(listing.Inputs)}, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(chain(2, "s"), echoTemplate)
	f.Add(states("a: {use_template: t, parameters: {text: [1], limit: 2}, on_success: done}"), echoTemplate)
	f.Add("inputs:\n- {name: n, type: integer, default: 1, validation: {enum: [1], min: 0}}\nx-a: &a {body: [b], on_success: done}\n"+
		states("a: {type: while, until: x, <<: *a, on_failure: {message: m}}", "b:", "  type: agent", "  provider: p", "  prompt: |", "    hi", "  options: {aB: 1}"), "")
	f.Add(states("a: {type: parallel, parallel: [b], transitions: [{goto: done}]}", "b: {call_workflow: {workflow: w}, retry: {jitter: 1}, pre_hook: x}"), "")
	f.Fuzz(func(t *testing.T, text, template string) {
		listing := workflowfile.Describe(workflow.File{Path: "w.yaml", Text: text})
		workflow, problems := workflowfile.Parse(workflow.Source{Path: "w.yaml", Text: text}, func(string) (workflow.File, error) {
			return workflow.File{Path: "t.yaml", Text: template}, nil
		})
		if problems.Err() != nil {
			return
		}
		require.Equal(t, []any{"", workflow.Description, workflow.Inputs}, []any{listing.Problem, listing.Description, listing.Inputs})
		require.Contains(t, workflow.States, workflow.Initial.Source)
		for _, state := range workflow.States {
			require.NotNil(t, state.Action)
			for _, name := range append(state.Routes(), state.Children()...) {
				require.Contains(t, workflow.States, name.Source)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, route := range []string{"s", "typo"} {
		for _, steps := range []int{200, 1000, 10000} {
			source := workflow.Source{Text: chain(steps, route)}
			b.Run(fmt.Sprint(route, steps), func(b *testing.B) {
				for b.Loop() {
					workflowfile.Parse(source, nil)
				}
			})
		}
	}
}
