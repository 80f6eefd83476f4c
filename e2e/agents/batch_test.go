//go:build e2e

package agents

import (
	"fmt"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// turn is an agent state: its prompt, and its other keys in YAML's flow style.
type turn struct{ prompt, keys string }

// outcome is how an agent state ended.
type outcome struct{ status, reply string }

// batch puts the turns of several subtests into one run, as starting an agent takes longer than all of its turns.
type batch struct {
	// states begins with the state "first", and routes to the state next, which it does not yet have.
	states, next string
	printed      string
}

// part is a subtest of a batch. All parts share one project, so each needs file names of its own.
type part struct {
	project
	batch *batch
}

// check is the name and the body of a subtest.
type check struct {
	name string
	test func(part)
}

// inOneRun runs each check up to its call of take, then one workflow with all their turns, and then the rest of each.
func inOneRun(t *testing.T, checks ...check) {
	p, b := project{T: t, dir: t.TempDir()}, &batch{next: "first"}
	for _, check := range checks {
		t.Run(check.name, func(t *testing.T) { check.test(part{project{T: t, dir: p.dir}, b}) })
	}
	if b.states == "" {
		return
	}
	p.define(b.states + passOn(b.next, "done"))
	command, output := p.start(false, "")
	if err := command.Wait(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
	b.printed = output.String()
}

// passOn returns a state that only leads to another.
func passOn(name, next string) string {
	return fmt.Sprintf("\n  %s: {type: step, command: 'true', on_success: %s}", name, next)
}

// take has the agent take each turn, however the one before it has ended, in the states NAME0, NAME1 and so on.
// It returns their outcomes, and what awf printed of them. If awf refuses their options before the run, the subtest is skipped.
func (p part) take(turns ...turn) ([]outcome, string) {
	name := path.Base(p.Name())
	var states string
	for i, turn := range turns {
		states += fmt.Sprintf(`
  %[1]s: {ASK, prompt: %[2]q, timeout: 5m, on_success: keep_%[1]s, on_failure: keep_%[1]s, %[3]s}
  keep_%[1]s: {type: step, command: 'printf %%s "{{.states.%[1]s.Status}}|{{.states.%[1]s.Output}}" > %[1]s.out', on_success: %[4]s}`,
			fmt.Sprint(name, i), turn.prompt, turn.keys, fmt.Sprint(name, i+1))
	}
	end := fmt.Sprint(name, len(turns))

	p.define(passOn("first", name+"0") + states + passOn(end, "done"))
	validate := exec.Command("awf", "validate", "flow")
	validate.Dir = p.dir
	refusal, err := validate.CombinedOutput()
	if err != nil && strings.Contains(string(refusal), provider+": options.") {
		p.Skip(string(refusal))
	}
	require.NoError(p, err, string(refusal))

	p.batch.states += passOn(p.batch.next, name+"0") + states
	p.batch.next = end
	p.Parallel() // This returns once inOneRun has.

	_, printed, _ := strings.Cut(p.batch.printed, "▸ "+name+"0")
	printed, _, _ = strings.Cut(printed, "▸ "+end)
	p.Cleanup(func() {
		if p.Failed() {
			p.Log(printed)
		}
	})
	outcomes := make([]outcome, len(turns))
	for i := range turns {
		outcomes[i].status, outcomes[i].reply, _ = strings.Cut(p.read(fmt.Sprint(name, i, ".out")), "|")
	}
	return outcomes, printed
}
