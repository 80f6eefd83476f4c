package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var kills = flag.Int("kills", 200, "how often to kill awf")

// In these states MARK stands for the name of a file that each effect leaves: its state, its iteration and the number of the execution.
const (
	killedStates = `
  plain: {type: step, command: ': > MARK; echo one', approve: true, hooks: {pre: [{command: ': > MARK-pre'}], post: [{command: ': > MARK-post'}]}, NEXT}
  retried: {type: step, command: ': > MARK; exit 7', retry: {max_attempts: 2, initial_delay: 1ms}, continue_on_error: true, NEXT}
  each: {type: for_each, items: [a, b, c], body: [fan], NEXT}
  again: {type: while, while: 'loop.Index < 5', break_when: 'loop.Index == 2', body: [count, fetch], NEXT}
  race: {type: parallel, strategy: any_succeed, max_concurrent: 1, parallel: [loser, winner], NEXT}
  ask: {type: agent, provider: mock, permissions: allow, prompt: "@write MARK x\n@say said", NEXT}
  talk: {type: agent, provider: mock, mode: conversation, permissions: allow, prompt: "@write MARK x\n@say talked", NEXT}`
	killedParts = `
  fan: {type: parallel, parallel: [left, call]}
  left: {type: step, command: ': > MARK{{.loop.Index}}; echo left {{.loop.Item}}'}
  call: {type: call_workflow, workflow: callee, inputs: {at: '{{.loop.Index}}'}}
  count: {type: step, command: ': > MARK{{.loop.Index}}; seq 0 {{.loop.Index}}'}
  fetch: {type: operation, operation: http.request, inputs: {method: GET, url: '{{.env.SERVER}}/MARK{{.loop.Index}}'}}
  loser: {type: step, command: ': > MARK; false'}
  winner: {type: step, command: ': > MARK; echo won'}
  report: {type: step, command: 'echo "{{range $name, $s := .states}}{{$name}} {{$s.Status}} {{$s.ExitCode}} {{$s.Output}};{{end}}" > result', on_success: done}`
	killedCallee = `first: {type: step, command: ': > MARK{{.inputs.at}}; echo in {{.inputs.at}}', transitions: [{when: 'states.first.ExitCode == 0', goto: second}, {goto: done}]}
  second: {type: step, command: ': > MARK{{.inputs.at}}; echo {{.states.first.Output}} too', on_success: done}
inputs: [{name: at}]
outputs: [{name: said, from: states.second.Output}]`
)

func withMarks(states string) string {
	var marked strings.Builder
	for line := range strings.Lines(states) {
		state, _, _ := strings.Cut(strings.TrimSpace(line), ":")
		marked.WriteString(strings.ReplaceAll(line, "MARK", "marks/{{.env.EXECUTION}}."+state))
	}
	return marked.String()
}

// shuffledStates chains the top-level states in a random order.
func shuffledStates(random *rand.Rand) string {
	states, text, next := strings.Split(killedStates, "\n")[1:], killedParts, "report"
	for _, i := range random.Perm(len(states)) {
		text += "\n" + strings.Replace(states[i], "NEXT", "on_success: "+next, 1)
		next, _, _ = strings.Cut(strings.TrimSpace(states[i]), ":")
	}
	return withMarks("first: {type: step, command: 'mkdir -p marks', on_success: " + next + "}" + text)
}

// markOf returns what follows the execution in the name of a step's file.
func markOf(path string) string {
	parts := regexp.MustCompile(`^(?:\w+\[(\d)\]/)?(?:\w+/)*(\w+)(?:~\d)?(?::(\w+)\.1)?$`).FindStringSubmatch(path)
	return strings.TrimSuffix(parts[2]+parts[1]+"-"+parts[3], "-")
}

// recordFinishedSteps reads the sandbox's one journal, and adds this execution to finishedIn for each step that has newly finished.
func (d *sandbox) recordFinishedSteps(execution int, finishedIn map[string]int) (started, completed bool) {
	finished := map[string]bool{}
	for _, journal := range d.journals() {
		text, _ := os.ReadFile(journal)
		for line := range strings.Lines(string(text[:strings.LastIndexByte(string(text), '\n')+1])) {
			event := gjson.Parse(line)
			path, kind := event.Get("path").Str, event.Get("kind").Str
			require.False(d, kind == "step_started" && finished[path], "%s starts after it has finished", path)
			finished[path] = finished[path] || kind == "step_finished"
			if finished[path] && finishedIn[path] == 0 {
				finishedIn[path] = execution
			}
			started, completed = true, event.Get("outcome.status").Str == "completed"
		}
	}
	return started, completed
}

// finishDespiteKills takes a run to its end, killing each execution at a moment, and returns how many were killed.
func (d *sandbox) finishDespiteKills(moment func() time.Duration) (killed int) {
	finishedIn := map[string]int{}
	for execution, started, completed := 1, false, false; !completed; execution++ {
		command := d.command("run", "main", "--yes")
		if started {
			command = d.command("resume", "--yes")
		}
		var output strings.Builder
		command.Env = append(command.Env, fmt.Sprint("EXECUTION=", execution))
		command.Stdout, command.Stderr = &output, &output
		require.NoError(d, command.Start())
		timer := time.AfterFunc(moment(), func() { _ = command.Process.Kill() })
		err := command.Wait()
		timer.Stop()
		if command.ProcessState.Sys().(syscall.WaitStatus).Signaled() {
			killed++
		} else {
			require.NoError(d, err, output.String())
		}
		started, completed = d.recordFinishedSteps(execution, finishedIn)
	}

	lastExecution := map[string]int{}
	for path, execution := range finishedIn {
		lastExecution[markOf(path)] = max(lastExecution[markOf(path)], execution)
	}
	files, _ := filepath.Glob(d.dir + "/marks/*")
	effects := map[string]bool{}
	for _, file := range files {
		number, mark, _ := strings.Cut(filepath.Base(file), ".")
		execution, _ := strconv.Atoi(number)
		assert.LessOrEqual(d, execution, lastExecution[mark], "%s ran after its finish was journaled", mark)
		effects[mark] = true
	}
	assert.Len(d, effects, 23)
	return killed
}

func TestKillingAwfAtRandomMomentsLosesNoFinishedStep(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	finish := func(moment func() time.Duration) (result string, killed int) {
		d := newSandbox(t, map[string]string{"main": shuffledStates(random), "callee": withMarks(killedCallee)})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Date"] = nil
			assert.NoError(t, os.WriteFile(filepath.Join(d.dir, r.URL.Path), nil, 0o600))
		}))
		defer server.Close()
		d.environ = append(d.environ, "SERVER="+server.URL)
		killed = d.finishDespiteKills(moment)
		return d.read("result"), killed
	}
	begun := time.Now()
	want, _ := finish(func() time.Duration { return waitLimit })
	require.Contains(t, want, "call completed 0 in 2 too;")
	span, total, runs := time.Since(begun)/3, 0, 0
	for ; total < *kills; runs++ {
		executions := 0
		got, killed := finish(func() time.Duration {
			executions++
			if total+executions > *kills {
				return waitLimit
			}
			// The span grows with each execution, so that a run ends even on a machine that has slowed down.
			return time.Duration(random.Int64N(int64(span) * int64(executions+4) / 5))
		})
		require.Equal(t, want, got)
		total += killed
		if killed == 0 {
			span /= 2
		}
	}
	t.Logf("killed awf %d times in %d runs", total, runs)
}
