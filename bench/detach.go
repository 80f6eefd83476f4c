package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// timeDetached times a detached run that waits for its agent's permission requests.
func timeDetached(l *lab) {
	const requests = 20
	l.workflow("one", stepList(1, echoStep))
	l.workflow("asks", "hooks: {workflow_start: 'echo $PPID > pid'}\n"+stepList(1, func(int) string {
		return fmt.Sprintf("agent: mock\npermissions: ask\nprompt: %q",
			lines(requests, func(i int) string { return fmt.Sprintf("@write file%d text", i) }))
	}))
	shellStart := l.runs("", shell, "-c", ":")
	times := takeTurns(21, func() time.Duration {
		defer l.runs("completed", "awf", "wait")()
		return l.runs("awf attach", "awf", "run", "one", "--detach")()
	}, shellStart)
	ratioRow("`awf run --detach` returns", times[0], "a shell's start", times[1], 100)

	id := strings.TrimSpace(string(must(l.command("awf", "run", "asks", "--detach").Output())))
	l.later(func() { _ = l.command("awf", "cancel", id).Run() })
	awaitQuestion := l.exits(5, "permission", "awf", "wait", id)
	times = takeTurns(requests/2, func() time.Duration {
		awaitQuestion()
		return l.runs(id, "awf", "answer", id, "yes")()
	}, shellStart)
	ratioRow("An answer reaches a live run", times[0], "a shell's start", times[1], 100)

	const watched = 3 * time.Second
	awaitQuestion()
	pid := strings.TrimSpace(string(must(os.ReadFile(l.path("pid")))))
	before := processorTime(pid)
	time.Sleep(watched)
	ratioRow("CPU time of a run that waits for an answer", processorTime(pid)-before, "the time it waits", watched, 0.01)
}

// processorTime returns how long the threads of a process have run.
func processorTime(pid string) (total time.Duration) {
	tasks := "/proc/" + pid + "/task/"
	for _, task := range must(os.ReadDir(tasks)) {
		var nanoseconds int64
		must(fmt.Sscan(string(must(os.ReadFile(tasks+task.Name()+"/schedstat"))), &nanoseconds))
		total += time.Duration(nanoseconds)
	}
	return total
}
