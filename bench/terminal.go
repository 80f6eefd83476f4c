package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// makes returns GNU make, running the commands of n steps.
func (l *lab) makes(n int) side {
	name := fmt.Sprint("Makefile", n)
	l.write(name, "SHELL := "+shell+"\nall:\n"+lines(n, func(i int) string { return "\t@" + echo(i) }))
	return l.runs(fmt.Sprint("step ", n), "make", "-f", name)
}

// workflows writes w1 to wn, of 10 steps each.
func (l *lab) workflows(n int) {
	for i := range n {
		l.workflow(fmt.Sprint("w", i+1), "inputs:\n  target: {default: all}\n"+stepList(10, echoStep))
	}
}

func timeRuns(l *lab) {
	l.workflow("one", stepList(1, echoStep))
	l.workflow("many", stepList(200, echoStep))
	times := takeTurns(101, l.runs(lastStep(1), "awf", "run", "one"), l.makes(1))
	ratioRow("`awf run`, 1 step", times[0], "make", times[1], 4)
	times = takeTurns(15, l.runs(lastStep(200), "awf", "run", "many"), l.makes(200))
	ratioRow("`awf run`, 200 steps", times[0], "make", times[1], 1.4)
}

func timeLists(l *lab) {
	toCommands := func(n int) side {
		return func() time.Duration {
			start := time.Now()
			editor, server := l.stdio("awf", "acp", "serve")
			defer stop(server)
			editor.open(l.dir)
			editor.await(fmt.Sprintf(`"w%d"`, n))
			return time.Since(start)
		}
	}
	l.workflows(10)
	times := takeTurns(51, toCommands(10), l.makes(1))
	ratioRow("Start to command list, 10 workflows", times[0], "make, 1 step", times[1], 5)
	l.workflows(500)
	times = takeTurns(21, toCommands(500), l.makes(1))
	ratioRow("Start to command list, 500 workflows", times[0], "make, 1 step", times[1], 40)
}

func timeOutput(l *lab) {
	text := lines(1e6, func(i int) string { return fmt.Sprintf("%7d: compiling a package of the project .. ok", i) })
	l.write("text", text)
	l.workflow("print", notePeak+"steps: [cat text]\n")
	l.runs("", "awf", "run", "print")()
	logs := must(filepath.Glob(l.path("home/.local/share/awf/runs/*/*/*.log")))
	expect(len(logs) == 1 && string(must(os.ReadFile(logs[0]))) == text, "the step's log is no copy of its output")
	limitRow("A step that prints 50 MB, peak memory", l.peak(), "the output", size(len(text)), 40*megabyte)
}

// timeReplay reads a long run that waits for an approval, and then resumes it.
func timeReplay(l *lab) {
	n := large()
	l.workflow("long", fmt.Sprintf(`message: 'last: {{(index .steps.each.Results %d).Output}}'
steps:
  - {id: each, for_each: [%s], run: 'echo "step {{.loop.Item}}"'}
  - {id: gate, approve: true, run: 'true'}
`, n-1, numbers(n, "")))
	running := l.exits(5, "", "awf", "run", "long")()
	status := takeTurns(3, l.runs("gate", "awf", "status"))[0]
	ratioRow("`awf status`, a run of "+count(n, "item"), status, "running them", running, 0.1)
	ratioRow("`awf resume`, replaying them", l.runs(lastStep(n), "awf", "resume", "--yes")(), "running them", running, 0.1)
}
