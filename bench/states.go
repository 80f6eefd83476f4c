package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

// loop returns a for_each over n items, whose body is one state.
func loop(n int, body, after string) string {
	return fmt.Sprintf("states:\n  initial: each\n  each: {type: for_each, items: [%s], body: [body], on_complete: after}\n  body: {%s}\n  after: {%s}\n",
		numbers(n, ""), body, after)
}

// holding returns a parallel state or a loop, whose keys take the list of n states. The run's message is the last one's output.
func holding(n int, keys string, state func(i int) string) string {
	return fmt.Sprintf("states:\n  initial: all\n  all: {%s}\n%s  after: {type: terminal, message: 'last: {{.states.s%d.Output}}'}\n",
		fmt.Sprintf(keys, numbers(n, "s")), lines(n, func(i int) string { return fmt.Sprintf("  s%d: {%s}", i, state(i)) }), n)
}

func numbers(n int, prefix string) string {
	return strings.Join(strings.Fields(lines(n, func(i int) string { return fmt.Sprint(prefix, i) })), ",")
}

const (
	echoItem = `type: step, command: 'echo "step {{.loop.Item}}"'`
	showBody = "type: terminal, message: 'last: {{.states.body.Output}}'"
)

// stateJobs run each type of state in the terminal and in an editor.
func stateJobs() []growthJob {
	fixed := func(states func(n int) string) func(*lab, int) string {
		return func(_ *lab, n int) string { return states(n) }
	}
	return slices.Concat(
		inBothFronts("A chain of %s", "state", 10, fixed(func(n int) string { return chain(n, echoState) })),
		inBothFronts("`for_each`, %s", "item", 10, fixed(func(n int) string { return loop(n, echoItem, showBody) })),
		inBothFronts("`while`, %s", "iteration", 10, fixed(func(n int) string {
			return fmt.Sprintf(`states:
  initial: spin
  spin: {type: while, while: 'loop.Index < %d', max_iterations: %[1]d, body: [body], on_complete: after}
  body: {type: step, command: 'echo "step {{.loop.Index1}}"'}
  after: {%s}`, n, showBody)
		})),
		inBothFronts("`parallel`, %s", "command", 10, fixed(func(n int) string {
			return holding(n, "type: parallel, parallel: [%s], on_success: after", func(i int) string { return "type: step, command: " + echo(i) })
		})),
		inBothFronts("`call_workflow`, %s", "call", 10, func(l *lab, n int) string {
			l.workflow("callee", "inputs: [{name: n}]\noutputs: [{name: said, from: states.s1.Output}]\n"+
				chain(1, func(int) string { return "type: step\ncommand: echo step {{.inputs.n}}" }))
			return loop(n, "type: call_workflow, workflow: callee, inputs: {n: '{{.loop.Item}}'}, outputs: {said: said}",
				"type: terminal, message: 'last: {{.states.body.Response.said}}'")
		}),
		inBothFronts("`operation`, %s", "request", 2, func(l *lab, n int) string {
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "step ", r.URL.RawQuery) }))
			l.later(web.Close)
			return loop(n, "type: operation, operation: http.request, inputs: {method: GET, url: '"+web.URL+"/?{{.loop.Item}}'}",
				"type: terminal, message: 'last: {{.states.body.Response.body}}'")
		}),
	)
}
