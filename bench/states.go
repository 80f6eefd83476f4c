package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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

// stateKind makes a workflow in which a type of state has n items. It ends with the message lastStep(n).
type stateKind struct {
	name   string
	states func(n int) string
}

func (l *lab) stateKinds() []stateKind {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "step ", r.URL.RawQuery) }))
	l.later(web.Close)
	l.workflow("callee", "inputs: [{name: n}]\noutputs: [{name: said, from: states.s1.Output}]\n"+
		chain(1, func(int) string { return "type: step\ncommand: echo step {{.inputs.n}}" }))
	return []stateKind{
		{"step", func(n int) string { return chain(n, echoStep) }},
		{"for_each", func(n int) string { return loop(n, echoItem, showBody) }},
		{"while", func(n int) string {
			return fmt.Sprintf(`states:
  initial: spin
  spin: {type: while, while: 'loop.Index < %d', max_iterations: %[1]d, body: [body], on_complete: after}
  body: {type: step, command: 'echo "step {{.loop.Index1}}"'}
  after: {%s}`, n, showBody)
		}},
		{"parallel", func(n int) string {
			return holding(n, "type: parallel, parallel: [%s], on_success: after", func(i int) string { return "type: step, command: " + echo(i) })
		}},
		{"call_workflow", func(n int) string {
			return loop(n, "type: call_workflow, workflow: callee, inputs: {n: '{{.loop.Item}}'}, outputs: {said: said}", "type: terminal, message: 'last: {{.states.body.Response.said}}'")
		}},
		{"operation", func(n int) string {
			return loop(n, "type: operation, operation: http.request, inputs: {method: GET, url: '"+web.URL+"/?{{.loop.Item}}'}",
				"type: terminal, message: 'last: {{.states.body.Response.body}}'")
		}},
		{"agent", func(n int) string {
			return loop(n, "type: agent, provider: bare, prompt: 'step {{.loop.Item}}'", showBody)
		}},
	}
}

// timeStates runs each type of state in the terminal.
func timeStates(l *lab) {
	for _, kind := range l.stateKinds() {
		run := func(n int) side {
			l.workflow("job", notePeak+kind.states(n))
			return l.runs(lastStep(n), "awf", "run", "job")
		}
		n := large()
		job := fmt.Sprintf("`%s`, %s", kind.name, count(n, "item"))
		tenth, tenthPeak := run(n/10)(), l.peak()
		growthRow(job+", terminal", run(n)(), tenth)
		growthRow("The same, peak memory", l.peak(), tenthPeak)
	}
}

// timeStatesInEditors runs each type of state as a prompt, on each transport.
func timeStatesInEditors(l *lab) {
	address, _ := l.listen("awf", "acp", "serve", "--listen")
	for _, kind := range l.stateKinds() {
		n := large() / 2
		l.workflow("whole", kind.states(n))
		l.workflow("tenth", kind.states(n/10))
		for i, editor := range []*client{l.editor(), l.dial("http://" + address).open(l.dir), l.dial("ws://" + address).open(l.dir)} {
			tenth := editor.prompts("/tenth", lastStep(n/10))()
			growthRow(fmt.Sprintf("`%s`, %s, %s", kind.name, count(n, "item"), []string{"stdio", "HTTP", "WebSocket"}[i]), editor.prompts("/whole", lastStep(n))(), tenth)
		}
	}
}
