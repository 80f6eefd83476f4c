package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// timeSnapshots takes the cost of a snapshot from agent steps that edit a file, inside a large repository and outside it.
func timeSnapshots(l *lab) {
	const steps = 10
	files, rounds := 10_000, 7
	if *quick {
		files, rounds = files/5, 3
	}
	for i := range files {
		l.write(fmt.Sprintf("src/%d/%d.txt", i/20, i), lines(20, func(line int) string { return fmt.Sprintf("line %d of file %d", line, i) }))
	}
	l.link("git", must(exec.LookPath("git")))
	l.link("sh", shell)
	l.write(".gitignore", "/*\n!/src\n")
	l.workflow("edits", chain(steps, func(i int) string {
		return fmt.Sprintf("type: agent\nprovider: mock\npermissions: allow\nprompt: \"@run echo more >> src/0/0.txt\\n@say step %d\"", i)
	}))
	l.workflow("commands", chain(steps, echoStep))
	outside := takeTurns(rounds, l.runs(lastStep(steps), "awf", "run", "edits"))[0]

	// Git reads again each file that is as new as its index, so the index must be written in a later second.
	time.Sleep(time.Second)
	l.runs("", "sh", "-c", "git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm files")()
	took := takeTurns(rounds, l.runs("1 file +1", "awf", "run", "edits"), l.runs("src/0/0.txt", "git", "--no-optional-locks", "status"))
	ratioRow("A snapshot of "+count(files, "file")+", with its share of the diff", (took[0]-outside)/(2*steps), "git status", took[1], 2)

	check(os.Remove(l.path("bin/git"))) // Writing through the link would change the real git.
	l.write("bin/git", "#!/bin/sh\necho >> "+l.path("git-calls")+"\nexit 1\n")
	check(os.Chmod(l.path("bin/git"), 0o700))
	l.runs(lastStep(steps), "awf", "run", "commands")()
	_, err := os.Stat(l.path("git-calls"))
	expect(os.IsNotExist(err), "a workflow with no agent step started git")
	printRow("Starts of git in a workflow with no agent step", "0", "", "", "", "0", "met")
}
