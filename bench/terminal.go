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
		l.workflow(fmt.Sprint("w", i+1), "inputs:\n  - {name: target, type: string, default: all}\n"+chain(10, echoStep))
	}
}

func timeRuns(l *lab) {
	l.workflow("one", chain(1, echoStep))
	l.workflow("many", chain(200, echoStep))
	times := takeTurns(101, l.runs(lastStep(1), "awf", "run", "one"), l.makes(1))
	ratioRow("`awf run`, 1 step", times[0], "make", times[1], 3)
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
	ratioRow("Start to command list, 10 workflows", times[0], "make, 1 step", times[1], 4)
	l.workflows(500)
	times = takeTurns(21, toCommands(500), l.runs("The workflow w500", "awf", "list"), l.makes(1))
	ratioRow("Start to command list, 500 workflows", times[0], "make, 1 step", times[2], 25)
	ratioRow("`awf list`, 500 workflows", times[1], "make, 1 step", times[2], 15)
}

func timeOutput(l *lab) {
	text := lines(1e6, func(i int) string { return fmt.Sprintf("%7d: compiling a package of the project .. ok", i) })
	l.write("text", text)
	l.workflow("print", notePeak+"states:\n  initial: print\n  print: {type: step, command: cat text, on_success: done}\n  done: {type: terminal}\n")
	copies := func(pattern string, run side) side {
		return func() time.Duration {
			took, found := run(), must(filepath.Glob(l.path(pattern)))
			expect(len(found) == 1 && string(must(os.ReadFile(found[0]))) == text, "%s is no copy of the output", pattern)
			check(os.Remove(found[0]))
			return took
		}
	}
	times := takeTurns(9, copies("home/.local/share/awf/runs/*/*/*.log", l.runs("", "awf", "run", "print")),
		copies("copy", l.runs("", shell, "-c", "cat text | cat > copy")))
	ratioRow("A step that prints 50 MB", times[0], "`cat` into a file", times[1], 3)
	limitRow("The same, peak memory", l.peak(), "the output", size(len(text)), 40*megabyte)
}

func timeReplay(l *lab) {
	n := large()
	l.workflow("long", loop(n, echoItem, "type: step, approve: true, command: 'true', on_success: done")+"  done: {"+showBody+"}\n")
	running := l.exits(5, "", "awf", "run", "long")()
	ratioRow("`awf resume`, replaying "+count(n, "step"), l.runs(lastStep(n), "awf", "resume", "--yes")(), "running them", running, 0.1)
}
