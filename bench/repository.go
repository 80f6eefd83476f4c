package main

import (
	"fmt"
	"os/exec"
)

// sources writes files under src, twenty to a directory, and puts git on the lab's PATH.
func (l *lab) sources(files int) {
	for i := range files {
		l.write(fmt.Sprintf("src/%d/%d.txt", i/20, i), lines(20, func(line int) string { return fmt.Sprintf("line %d of file %d", line, i) }))
	}
	for _, tool := range []string{"git", "find", "touch"} {
		l.link(tool, must(exec.LookPath(tool)))
	}
	l.link("sh", shell)
	l.write(".gitignore", "/*\n!/src\n")
}

// commit makes a repository of the sources, whose one commit has the tag start.
// It dates them back, because git reads again each file that is as new as its index.
func (l *lab) commit() {
	l.runs("", "sh", "-ec", `find src -type f -exec touch -t 202001010000 {} +
git init -q -b main; git config user.name bench; git config user.email bench@example.com; git config gc.auto 0
git add .; git commit -qm files; git tag start`)()
}
