package main

import (
	"fmt"
	"time"
)

// timeLoops runs concurrent loops: slow agents, to see that no turn waits for awf, and many items, to see what they hold.
func timeLoops(l *lab) {
	const width = 8
	turns := 64
	if *quick {
		turns = 16
	}
	l.workflow("turns", concurrentLoop(turns, width, `agent: mock, prompt: "@sleep 1s\n@say step {{.loop.Item}}"`))
	took := l.runs(lastStep(turns), "awf", "run", "turns")()
	ratioRow(fmt.Sprintf("%s of 1 s, %d at a time", count(turns, "agent turn"), width),
		took, "the turns alone", time.Duration(turns/width)*time.Second, 1.1)

	items := large()
	for _, job := range []struct{ name, body string }{
		{"", `run: 'echo "step {{.loop.Item}}"'`},
		{" of 20 kB each", `run: 'printf "step {{.loop.Item}}\n%20000s" x'`},
	} {
		peak := func(n int) size {
			l.workflow("items", notePeak+concurrentLoop(n, 16, job.body))
			l.runs(lastStep(n), "awf", "run", "items")()
			return l.peak()
		}
		limitRow(count(items, "item")+job.name+", 16 at a time, peak memory", peak(items), "a tenth of it", peak(items/10), 60*megabyte)
	}
}

// concurrentLoop returns a for_each over n items, whose run ends with the output that Results has for the last of them.
func concurrentLoop(n, width int, body string) string {
	return fmt.Sprintf(`message: 'last: {{(index .steps.each.Results %d).Output}}'
steps:
  - {id: each, for_each: [%s], max_concurrent: %d, %s}
`, n-1, numbers(n, ""), width, body)
}
