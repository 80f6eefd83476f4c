package main

import "fmt"

// tests returns awf test on a workflow of ten steps. Each case stubs two of them, and checks the order and one command.
func (l *lab) tests(cases int) side {
	l.write(".awf/workflows/ten.yaml", "inputs:\n  n: {required: true}\nsteps:\n"+lines(10, func(i int) string {
		return fmt.Sprintf("  - {id: s%d, run: 'echo step %[1]d of {{.inputs.n}}'}", i)
	}))
	l.write(".awf/tests/ten.yaml", "workflow: ten\ncases:\n"+lines(cases, func(i int) string {
		return fmt.Sprintf("  - {name: case %d, inputs: {n: %[1]d}, stubs: {s1: {output: one}, s5: {output: five}}, "+
			"expect: {ran: [s1, s5, s10], text: {s10: of %[1]d}}}", i)
	}))
	return l.runs(fmt.Sprintf("%d passed, 0 failed", cases), "awf", "test")
}

func timeTests(l *lab) {
	const cases = 1000
	l.write("starts.sh", lines(cases, func(i int) string { return shell + " -c '" + echo(i) + "'" }))
	times := takeTurns(7, l.tests(cases), l.runs(fmt.Sprint("step ", cases), shell, "starts.sh"))
	ratioRow("`awf test`, 1,000 cases of 10 steps", times[0], "1,000 shell starts", times[1], 1)
}
