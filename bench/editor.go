package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"syscall"
	"time"
)

// editor starts awf on stdio, and opens a session.
func (l *lab) editor() *client {
	editor, _ := l.stdio("awf", "acp", "serve")
	return editor.open(l.dir)
}

func timePrompts(l *lab) {
	l.workflow("one", chain(1, echoStep))
	l.workflow("many", chain(200, echoStep))
	editor := l.editor()
	shells := l.runs("step 200", shell, "-c", lines(200, func(i int) string { return fmt.Sprintf("%s -c '%s'", shell, echo(i)) }))
	times := takeTurns(15, editor.prompts("/many", lastStep(200)), shells)
	ratioRow("Prompt, 200 steps", times[0], "the loop", times[1], 1.4)
	one := editor.prompts("/one", lastStep(1))
	times = takeTurns(9, func() time.Duration { return takeTurns(21, one)[0] }, shells)
	ratioRow("Prompt, 1 step", times[0], "a shell start", times[1]/200, 3)
}

func timeCancel(l *lab) {
	const command = "echo $((6*7)) ready; exec sleep 60"
	l.workflow("wait", chain(1, func(int) string { return "type: step\ncommand: " + command }))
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
	limitRow("Cancel to the prompt's response", times[0], "SIGTERM and wait", times[1], 10*time.Millisecond)
}

// chatty writes a workflow whose agent makes n tool calls, and returns the title of the last.
func (l *lab) chatty(n int) string {
	l.workflow("chatty", chain(1, func(int) string { return fmt.Sprintf("type: agent\nprovider: bare\nprompt: '%d'", n) }))
	return fmt.Sprint("call ", n)
}

func timeAgentSteps(l *lab) {
	const steps = 200
	n := large()
	last := l.chatty(n)
	l.workflow("many", chain(steps, func(i int) string { return fmt.Sprintf("type: agent\nprovider: bare\nprompt: step %d", i) }))
	editor := l.editor()
	bare, _ := l.stdio("bench", "agent")
	bare.open(l.dir)
	times := takeTurns(7, editor.prompts("/many", lastStep(steps)), func() (took time.Duration) {
		for range steps {
			took += bare.times("session/new", "{}", "sessionId") + bare.prompts("step", "step")()
		}
		return took
	}, editor.prompts("/chatty", last), bare.prompts(fmt.Sprint(n), last))
	limitRow("Added to an agent step", (times[0]-times[1])/steps, "the agent alone", times[1]/steps, 2*time.Millisecond)
	limitRow("Added to a forwarded update", (times[2]-times[3])/time.Duration(n), "the agent alone", times[3]/time.Duration(n), 20*time.Microsecond)
}

func timeTransports(l *lab) {
	sdk := installSDK()
	if sdk == "" {
		return
	}
	check(os.Symlink(sdk+"/node_modules", l.path("node_modules")))
	l.write("agent.mjs", string(must(os.ReadFile("bench/sdk-agent.mjs"))))
	last := l.chatty(large())
	ourAddress, _ := l.listen("awf", "acp", "serve", "--listen")
	theirAddress, _ := l.listen(sdk+"/node", "agent.mjs")
	ourStdio, ourServer := l.stdio("awf", "acp", "serve")
	theirStdio, theirServer := l.stdio(sdk+"/node", "agent.mjs")
	for _, pair := range []struct {
		transport    string
		ours, theirs *client
	}{
		{"stdio", ourStdio, theirStdio},
		{"HTTP", l.dial("http://" + ourAddress), l.dial("http://" + theirAddress)},
		{"WebSocket", l.dial("ws://" + ourAddress), l.dial("ws://" + theirAddress)},
	} {
		pair.ours.open(l.dir).await("available_commands_update")
		pair.theirs.open(l.dir)
		if pair.ours == ourStdio {
			time.Sleep(time.Second)
			limitRow("Idle server, with a session", memoryOf(ourServer, "VmRSS"), "TypeScript SDK", memoryOf(theirServer, "VmRSS"), 14*megabyte)
			ratioRow("The same, without the pages of program files", memoryOf(ourServer, "RssAnon"), "TypeScript SDK", memoryOf(theirServer, "RssAnon"), 0.5)
		}
		compare := func(job string, rounds int, prompt, want string) {
			ours, script := pair.ours.prompts(prompt, want), fmt.Sprint(pair.transport, rounds, ".json")
			ours()
			ours() // The first prompt of a thread also sends its title.
			l.write(script, pair.ours.updates())
			times := takeTurns(rounds, ours, pair.theirs.prompts(script, want))
			ratioRow(job+", "+pair.transport, times[0], "TypeScript SDK", times[1], 0.5)
		}
		compare("Round trip of `/help`", 501, "/help", "The workflow chatty")
		if pair.ours == ourStdio {
			bare, _ := l.stdio("bench", "agent")
			times := takeTurns(501, bare.open(l.dir).prompts("echo", "echo"), pair.theirs.prompts("stdio501.json", "The workflow chatty"))
			printRow("The same, an agent that only echoes", format(times[0]), "TypeScript SDK", format(times[1]), ratio(times[0], times[1]), "", "")
		}
		compare(count(large(), "forwarded update"), 5, "/chatty", last)
	}
}

func timeConnections(l *lab) {
	const connections = 100
	l.workflow("ten", chain(10, echoStep))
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

func timeProxy(l *lab) {
	direct, _ := l.stdio("bench", "agent")
	proxied, _ := l.stdio("awf", "acp", "proxy", "--", "bench", "agent")
	direct.open(l.dir)
	proxied.open(l.dir)
	times := takeTurns(1001, proxied.prompts("0", "end_turn"), direct.prompts("0", "end_turn"))
	limitRow("Proxy, added to each frame of a round trip", (times[0]-times[1])/2, "a frame without it", times[1]/2, 50*time.Microsecond)
	n := large()
	last := fmt.Sprint("call ", n)
	times = takeTurns(7, proxied.prompts(fmt.Sprint(n), last), direct.prompts(fmt.Sprint(n), last))
	limitRow("Proxy, added to each of "+count(n, "update"), (times[0]-times[1])/time.Duration(n), "a frame without it", times[1]/time.Duration(n), 50*time.Microsecond)
}
