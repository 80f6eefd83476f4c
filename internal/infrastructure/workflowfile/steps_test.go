package workflowfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/workflowfile"
)

func steps(items ...string) string { return "steps:\n  - " + strings.Join(items, "\n  - ") + "\n" }

func TestStepsAreNamedFromTheirText(t *testing.T) {
	for step, want := range map[string]string{
		"make test":                                              "make-test",
		`run: git commit -am "{{.inputs.task}}"`:                 "git-commit",
		`prompt: "Carry out this plan: {{.inputs.plan}}"`:        "carry-out-this",
		"prompt: Écris un résumé":                                "écris-un-résumé",
		`script: "{{.awf.scripts_dir}}/build.sh"`:                "build",
		"TOKEN=hunter2 login ghp_a1B2c3D4e5F6 https://me:pw@x/y": "login",
		`run: "{{.inputs.command}}"`:                             "run",
		"steps: [make]":                                          "group",
	} {
		w := load(t, steps(step))
		assert.Regexp(t, "^"+want+"(-[0-9a-f]{4})?$", w.Initial.Source, step)
		assert.Equal(t, w.Initial.Source, w.FullName(want), step)
	}
	assert.Equal(t, []string{"make-test", "make-test-2"}, load(t, steps("make test", "run: 'make test' # again")).Order)
}

func TestAStepsNameDependsOnItsOwnTextAlone(t *testing.T) {
	all := []string{
		"sleep 1", "sleep 2", "make", "{id: make, run: lint}", "call: make", "make test", "make-test", "make test -j4",
		"{run: make test, dir: web}", "{run: make test, if: inputs.full}", "{call: deploy, with: {to: a}}", "{call: deploy, with: {to: b}}",
		"{for_each: [1], run: x}", "{for_each: [2], run: x}", "steps: [a, b]", "steps: [c]", "parallel: [d]", "fail: e", "fail: f",
	}
	var want []string
	for _, step := range all {
		want = append(want, load(t, steps(step)).Order...)
	}
	assert.Equal(t, want, load(t, steps(all...)).Order)
}

func TestFaultsInStepsPointAtTheirLine(t *testing.T) {
	for step, want := range map[string]string{
		"{id: a, run: x}":                     `:3:10: the step on line 2 already has the id "a"`,
		"{id: a b, run: x}":                   `:3:10: expected an id of letters`,
		"{run: x, timout: 3, id: x}":          `:3:14: unknown key "timout" in step "x"; did you mean "timeout"?`,
		"{run: x, retry: {max_atempt: 3}}":    `did you mean "max_attempts"?`,
		"{command: x}":                        `:3:6: unknown key "command" in a step; did you mean "run"?`,
		"{prompt: x, provider: claude}":       `did you mean "agent"?`,
		"{run: x, prompt: y}":                 `:3:22: the step has both "run" and "prompt"`,
		"{run: x, for_each: [1], until: y}":   `has both "for_each" and "until"`,
		"{run: x, check: y, id: x}":           `:3:14: check has no effect on step "x"; it belongs to a step with prompt`,
		"{run: x, max_iterations: 3}":         `it belongs to a step with for_each`,
		"{run: x, on_failure: a}":             `:3:14: steps run in order and have no on_failure`,
		"{run: x, if: }":                      `:3:14: if is empty`,
		"{run: x, if: ''}":                    `the condition is empty`,
		"{run: x, for_each: ''}":              `for_each is empty`,
		"{run: x, until: ''}":                 `until is empty`,
		"run: x\n    if: ! inputs.fast":       `:4:9: YAML takes this ! for a tag`,
		"run: ! grep -q TODO notes":           `:3:10: YAML takes this ! for a tag`,
		"{run: x, env: {A-B: c}}":             `"A-B" cannot be the name of a variable`,
		"{prompt: x, continue: a}":            `continue: a names no earlier agent step`,
		"{parallel: []}":                      `the list needs at least one step`,
		"git commit -m \"fix: the greeting\"": `put the whole command in quotes`,
		"{timeout: 3}":                        `:3:5: a step needs one of run, script,`,
	} {
		_, problems := parse(steps("{id: a, run: first}", step))
		if assert.Len(t, problems, 1, step) {
			assert.Contains(t, problems[0], want)
		}
	}
}

func TestALoopingStepSharesOutItsKeys(t *testing.T) {
	w := load(t, steps("{id: a, for_each: [1], run: x, max_concurrent: 2, timeout: 5, approve: true, continue_on_error: true, if: inputs.go}"))
	loop, body := w.States["a"], w.States["a.item"]
	assert.Equal(t, "inputs.go", loop.If.Source)
	assert.True(t, loop.ContinueOnError)
	assert.False(t, loop.Approve.IsSet())
	assert.Equal(t, workflow.BestEffort, loop.Action.(*workflow.Loop).Strategy)
	assert.Equal(t, "2", loop.Action.(*workflow.Loop).MaxConcurrent.Source)
	assert.Equal(t, "5", body.Timeout.Source)
	assert.True(t, body.Approve.IsSet())
}

func FuzzSteps(f *testing.F) {
	f.Add(steps("make", "make", "{id: make, prompt: p, check: c}", "{prompt: q, continue: true}"))
	f.Add("inputs: {a: {default: 1}, b: }\nagent: [a, b]\n" + steps("{id: u, until: steps.u.Status, steps: [a, {fail: b, if: c}]}"))
	f.Add(steps("&s {for_each: [1], parallel: [a, {call: w, with: {a: 1}}], env: {A: b}, dir: d}", "*s", "{ask: q, choices: [a]}"))
	f.Fuzz(func(t *testing.T, text string) {
		wf, problems := workflowfile.Parse(workflow.Source{Path: "w.yaml", Text: text}, func(string) (workflow.File, error) {
			return workflow.File{}, nil
		})
		if problems.Err() != nil || !wf.HasSteps {
			return
		}
		require.Empty(t, workflowfile.Describe(workflow.File{Path: "w.yaml", Text: text}).Problem)
		require.Len(t, wf.States, len(wf.Order), "each step has a name of its own")
		require.Len(t, wf.Reachable(), len(wf.Order), "each step can be reached")
		for _, state := range wf.States {
			require.NotNil(t, state.Action)
			require.Positive(t, state.Pos.Line)
		}
	})
}
