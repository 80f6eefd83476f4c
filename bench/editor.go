package main

import (
	"bufio"
	"bytes"
	"fmt"
	"syscall"
	"time"
)

// editor starts awf on stdio, and opens a session.
func (l *lab) editor() *client {
	editor, _ := l.stdio("awf", "acp", "serve")
	return editor.open(l.dir)
}

func timePrompts(l *lab) {
	l.workflow("many", stepList(200, echoStep))
	editor := l.editor()
	shells := l.runs("step 200", shell, "-c", lines(200, func(i int) string { return fmt.Sprintf("%s -c '%s'", shell, echo(i)) }))
	times := takeTurns(15, editor.prompts("/many", lastStep(200)), shells)
	ratioRow("200 steps in an editor", times[0], "a shell script", times[1], 1.4)
}

func timeCancel(l *lab) {
	const command = "echo $((6*7)) ready; exec sleep 60"
	l.workflow("wait", stepList(1, func(int) string { return "run: " + command }))
	editor := l.editor()
	times := takeTurns(21, func() time.Duration {
		editor.request("session/prompt", editor.prompt("/wait"))
		editor.await("42 ready")
		start := time.Now()
		must(fmt.Fprintf(editor.out, `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%q}}`+"\n", editor.session))
		result := editor.response()
		expect(result.Get("stopReason").Str == "cancelled", "a cancelled prompt got %s", result)
		return time.Since(start)
	}, func() time.Duration {
		step := l.command(shell, "-c", command)
		output := bufio.NewReader(must(step.StdoutPipe()))
		l.start(step)
		must(output.ReadString('\n'))
		start := time.Now()
		stop(step)
		expect(step.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM, "the step ended with %v", step.ProcessState)
		return time.Since(start)
	})
	limitRow("Cancel in an editor", times[0], "SIGTERM and wait", times[1], 10*time.Millisecond)
}

// chatty writes a workflow whose agent makes n tool calls, and returns the title of the last.
func (l *lab) chatty(n int) string {
	l.workflow("chatty", stepList(1, func(int) string { return fmt.Sprintf("agent: bare\nprompt: '%d'", n) }))
	return fmt.Sprint("call ", n)
}

func timeAgentSteps(l *lab) {
	const steps = 200
	n := large()
	last := l.chatty(n)
	l.workflow("many", stepList(steps, promptStep))
	editor := l.editor()
	bare, _ := l.stdio("bench", "agent")
	bare.open(l.dir)
	times := takeTurns(7, editor.prompts("/many", lastStep(steps)), func() (took time.Duration) {
		for range steps {
			took += bare.times("session/new", "{}", "sessionId") + bare.prompts("step", "step")()
		}
		return took
	}, editor.prompts("/chatty", last), bare.prompts(fmt.Sprint(n), last))
	limitRow("200 agent steps in an editor", times[0], "the agent alone", times[1], steps*2*time.Millisecond)
	limitRow(count(n, "tool call")+" shown in an editor", times[2], "the agent alone", times[3], time.Duration(n)*20*time.Microsecond)
}

func timeConnections(l *lab) {
	const connections = 100
	l.workflow("ten", stepList(10, echoStep))
	address, server := l.listen("awf", "acp", "serve", "--listen")
	var editors []*client
	for i := range connections {
		editors = append(editors, l.dial([]string{"http://", "ws://"}[i%2]+address).open(l.dir))
	}
	alone, start := takeTurns(5, editors[0].prompts("/ten", lastStep(10)))[0], time.Now()
	for _, editor := range editors {
		editor.request("session/prompt", editor.prompt("/ten"))
	}
	for _, editor := range editors {
		editor.response()
		expect(bytes.Contains(editor.heard.Bytes(), []byte(lastStep(10))), "a connection got:\n%s", editor.tail())
	}
	ratioRow("100 connections at once, 10 steps each", time.Since(start), "100 times one alone", connections*alone, 1)
	_, idle := l.listen("awf", "acp", "serve", "--listen")
	limitRow("The same, peak memory", memoryOf(server, "VmHWM"), "with no connection", memoryOf(idle, "VmHWM"), 100*megabyte)
}
