package main

import (
	"fmt"
	"os/exec"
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
	l.sources(files)
	for _, tool := range []string{"flock", "seq", "xargs", "wc"} {
		l.link(tool, must(exec.LookPath(tool)))
	}
	l.write("item.sh", worktreeForEach)
	l.workflow("isolated", isolatedLoop(items))
	l.commit()

	checked := func(job side) side {
		return func() time.Duration {
			took := job()
			l.runs("", "sh", "-ec", fmt.Sprintf("test $(cat src/*/edited.txt | wc -l) -eq %d; git reset -q --hard start; git clean -fdq", items))()
			return took
		}
	}
	ours := checked(l.runs("", "awf", "run", "isolated"))()
	theirs := checked(l.runs("", "sh", "-c", fmt.Sprintf("seq %d | xargs -n 1 -P 4 sh -e item.sh", items)))()
	ratioRow(count(items, "isolated item")+" in "+count(files, "file")+", 4 at a time", ours, "a worktree for each", theirs, 0.33)
}

// isolatedLoop returns a loop whose item i adds a file to src/i, in a worktree.
func isolatedLoop(items int) string {
	return fmt.Sprintf(`steps:
  - for_each: [%s]
    max_concurrent: 4
    isolate: worktree
    agent: mock
    permissions: allow
    prompt: "@run echo more >> src/{{.loop.Item}}/edited.txt"
`, numbers(items, ""))
}
