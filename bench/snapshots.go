package main

import (
	"fmt"
	"os"
)

// timeSnapshots takes the cost of a snapshot from agent steps that edit a file, inside a large repository and outside it.
func timeSnapshots(l *lab) {
	const steps, files, rounds = 10, 10_000, 5
	l.sources(files)
	l.workflow("edits", stepList(steps, func(i int) string {
		return fmt.Sprintf("agent: mock\npermissions: allow\nprompt: \"@run echo more >> src/0/0.txt\\n@say step %d\"", i)
	}))
	l.workflow("commands", stepList(steps, echoStep))
	outside := takeTurns(rounds, l.runs(lastStep(steps), "awf", "run", "edits"))[0]

	l.commit()
	took := takeTurns(rounds, l.runs("1 file +1", "awf", "run", "edits"), l.runs("src/0/0.txt", "git", "--no-optional-locks", "status"))
	ratioRow("A snapshot of "+count(files, "file"), (took[0]-outside)/(2*steps+1), "git status", took[1], 2)

	check(os.Remove(l.path("bin/git"))) // Writing through the link would change the real git.
	l.write("bin/git", "#!/bin/sh\necho >> "+l.path("git-calls")+"\nexit 1\n")
	check(os.Chmod(l.path("bin/git"), 0o700))
	l.runs(lastStep(steps), "awf", "run", "commands")()
	_, err := os.Stat(l.path("git-calls"))
	expect(os.IsNotExist(err), "a workflow with no agent step started git")
}
