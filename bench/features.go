package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// featureJobs are workflows in the steps format, and the commands that follow their runs.
func featureJobs() []growthJob {
	listOf := func(keys func(i int) string) func(*lab, int) string {
		return func(_ *lab, n int) string { return stepList(n, keys) }
	}
	return slices.Concat(
		inBothFronts("%s that read the one before", "step", 10, listOf(readingStep)),
		inBothFronts("%s", "agent step", 5, listOf(promptStep)),
		inBothFronts("%s", "check", 10, listOf(func(i int) string { return promptStep(i) + "\ncheck: 'true'" })),
		inBothFronts("%s, 16 at a time", "item", 2, func(_ *lab, n int) string {
			return concurrentLoop(n, 16, "agent: bare, prompt: 'step {{.loop.Item}}'")
		}),
		inBothFronts("%s under a budget", "turn", 5, func(_ *lab, n int) string {
			return "budget: {cost: 1000, tokens: 100000000, time: 8h}\n" +
				concurrentLoop(n, 4, `agent: mock, prompt: "@cost 0.01\n@say step {{.loop.Item}}"`)
		}),
		questionJobs(), commandJobs())
}

// readingStep has a condition that reads the step before it.
func readingStep(i int) string {
	if i == 1 {
		return echoStep(i)
	}
	return fmt.Sprintf("if: steps.s%d.ExitCode == 0\n%s", i-1, echoStep(i))
}

// questionJobs answer each question at once.
func questionJobs() []growthJob {
	review := func(i int) string { return fmt.Sprintf("%s\nreview: Question %d?", promptStep(i), i) }
	question := func(i int) string { return fmt.Sprintf("ask: Question %d?", i) }
	reply := func(i int) string { return fmt.Sprint("step ", i) }
	return []growthJob{
		{"%s, terminal", "review", 50, func(l *lab, n int) side {
			l.workflow("job", stepList(n, review))
			return l.answering(n, func(int) string { return "yes" }, "awf", "run", "job")
		}},
		{"%s, editor", "review", 50, func(l *lab, n int) side {
			l.workflow("job", stepList(n, review))
			return l.editor().prompts("/job", lastStep(n))
		}},
		{"`ask`, %s, terminal", "question", 100, func(l *lab, n int) side {
			l.workflow("job", stepList(n, question))
			return l.answering(n, reply, "awf", "run", "job")
		}},
		{"`ask`, %s, editor", "question", 100, func(l *lab, n int) side {
			l.workflow("job", stepList(n, question))
			editor := l.editor()
			return func() time.Duration {
				took := editor.prompts("/job", "Question 1?")()
				for i := 1; i < n; i++ {
					took += editor.prompts(reply(i), fmt.Sprintf("Question %d?", i+1))()
				}
				return took + editor.prompts(reply(n), lastStep(n))()
			}
		}},
	}
}

// commandJobs are the commands that check, test, detach and follow a workflow.
func commandJobs() []growthJob {
	items := func(l *lab, n int) {
		l.workflow("job", concurrentLoop(n, 16, "agent: bare, prompt: 'step {{.loop.Item}}'"))
	}
	afterItems := func(want string, argv ...string) func(*lab, int) side {
		return func(l *lab, n int) side {
			items(l, n)
			l.runs(lastStep(n), "awf", "run", "job")()
			return l.runs(strings.ReplaceAll(want, "N", fmt.Sprint(n)), argv...)
		}
	}
	return []growthJob{
		{"`validate`, %s", "step", 1, func(l *lab, n int) side {
			l.workflow("job", stepList(n, readingStep))
			return l.runs("job is valid", "awf", "validate", "job")
		}},
		{"`validate`, %s that start alike", "unnamed step", 1, func(l *lab, n int) side {
			l.workflow("job", "steps:\n"+lines(n, func(i int) string { return fmt.Sprint("  - make test PART=", i) }))
			return l.runs("job is valid", "awf", "validate", "job")
		}},
		{"`test`, %s", "case", 2, func(l *lab, n int) side { return l.tests(n) }},
		{"`test`, a case of %s", "stub", 2, func(l *lab, n int) side {
			l.workflow("job", stepList(n, readingStep))
			stubs := lines(n, func(i int) string { return fmt.Sprintf("      s%d: {output: text}", i) })
			l.write(".awf/tests/job.yaml", fmt.Sprintf("workflow: job\ncases:\n  - name: all\n    expect: {ran: [%s]}\n    stubs:\n%s", numbers(n, "s"), stubs))
			return l.runs("1 passed, 0 failed", "awf", "test")
		}},
		{"`status`, %s", "item", 2, afterItems("completed", "awf", "status")},
		{"`attach`, %s", "item", 2, afterItems("last: step N", "awf", "attach")},
		{"`run --detach` and `wait`, %s", "item", 2, func(l *lab, n int) side {
			items(l, n)
			return func() time.Duration {
				return l.runs("awf attach", "awf", "run", "job", "--detach")() + l.runs("completed", "awf", "wait")()
			}
		}},
	}
}

// changeJobs run agents that edit a repository, and then show and undo their changes.
func changeJobs() []growthJob {
	editAll := func(l *lab, files int) string {
		l.sources(files)
		l.commit()
		return stepList(1, func(int) string {
			return fmt.Sprintf(`agent: mock
permissions: allow
prompt: "@run for file in src/*/*; do echo more >> $file; done\n@say step %d"`, files)
		})
	}
	afterEdits := func(want string, argv func(id string) []string) func(*lab, int) side {
		return func(l *lab, n int) side {
			l.workflow("job", editAll(l, n))
			id := strings.TrimSpace(string(must(l.command("awf", "run", "job", "--detach").Output())))
			l.runs("completed", "awf", "wait", id)()
			return l.runs(want, argv(id)...)
		}
	}
	inEditor := func(want, command string) func(*lab, int) side {
		return func(l *lab, n int) side {
			l.workflow("job", editAll(l, n))
			editor := l.editor()
			editor.prompts("/job", lastStep(n))()
			return editor.prompts(command, want)
		}
	}
	return slices.Concat(
		inBothFronts("A step that edits %s", "file", 10, editAll),
		inBothFronts("%s in a repository", "agent step", 100, func(l *lab, n int) string {
			l.sources(20)
			l.commit()
			return stepList(n, func(i int) string {
				return fmt.Sprintf(`agent: mock
permissions: allow
prompt: "@write src/new%d.txt text\n@say step %[1]d"`, i)
			})
		}),
		inBothFronts("%s", "isolated item", 200, func(l *lab, n int) string {
			l.sources(20 * (large()/200 + 1)) // Each item of the whole job has a directory.
			l.commit()
			return isolatedLoop(n) + "  - {id: added, run: 'set -- src/*/edited.txt; echo step $#'}\nmessage: 'last: {{.steps.added.Output}}'\n"
		}),
		[]growthJob{
			{"`diff`, %s", "file", 10, afterEdits("+more", func(id string) []string { return []string{"awf", "diff", id} })},
			{"`/diff`, %s", "file", 10, inEditor("+more", "/diff")},
			{"`undo`, %s", "file", 10, afterEdits("To undo that", func(id string) []string { return []string{"awf", "undo", id, "s1"} })},
			{"`/undo`, %s", "file", 10, inEditor("To undo that", "/undo s1")},
		})
}
