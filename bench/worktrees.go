package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// worktreeForEach does what other orchestrators do, four items at a time. Adding, merging and removing take turns, as git needs.
const worktreeForEach = `
item=$1 tree="$HOME/tree-$1"
flock .git git worktree add -q --no-checkout -b "item-$item" "$tree" main
(cd "$tree" && git reset -q --hard && echo more >> "src/$item/edited.txt" && git add -A && git commit -qm "item $item")
flock .git git merge -q --no-edit "item-$item"
flock .git git worktree remove "$tree"
flock .git git branch -q -D "item-$item"
`

// timeWorktrees times an isolated loop whose agent edits one file for each item.
func timeWorktrees(l *lab) {
	files, items := 10_000, 40
	if *quick {
		files, items = files/5, items/5
	}
	for i := range files {
		l.write(fmt.Sprintf("src/%d/%d.txt", i/20, i), lines(20, func(line int) string { return fmt.Sprintf("line %d of file %d", line, i) }))
	}
	for _, tool := range []string{"git", "flock", "seq", "xargs", "wc"} {
		l.link(tool, must(exec.LookPath(tool)))
	}
	l.link("sh", shell)
	l.write(".gitignore", "/*\n!/src\n")
	l.write("item.sh", worktreeForEach)
	l.workflow("isolated", fmt.Sprintf(`steps:
  - for_each: [%s]
    max_concurrent: 4
    isolate: worktree
    agent: mock
    permissions: allow
    prompt: "@run echo more >> src/{{.loop.Item}}/edited.txt"
`, strings.Join(strings.Fields(lines(items, func(i int) string { return fmt.Sprint(i) })), ", ")))
	time.Sleep(time.Second) // Git reads again each file that is as new as its index.
	l.runs("", "sh", "-ec", `git init -q -b main; git config user.name bench; git config user.email bench@example.com; git config gc.auto 0
git add .; git commit -qm files; git tag start`)()

	checked := func(job side) side {
		return func() time.Duration {
			took := job()
			l.runs("", "sh", "-ec", fmt.Sprintf("test $(cat src/*/edited.txt | wc -l) -eq %d; git reset -q --hard start; git clean -fdq", items))()
			return took
		}
	}
	took := takeTurns(3,
		checked(l.runs("", "awf", "run", "isolated")),
		checked(l.runs("", "sh", "-c", fmt.Sprintf("seq %d | xargs -n 1 -P 4 sh -e item.sh", items))))
	ratioRow(count(items, "isolated item")+" in "+count(files, "file")+", 4 at a time", took[0], "a worktree for each", took[1], 0.33)
}
