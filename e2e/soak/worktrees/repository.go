package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const itemsPerRun = 6

// kind is a state in which a user's repository may be.
type kind struct {
	name   string
	script string
	runs   int
}

const commitAll = "git add -A; git commit -qm files; "

var kinds = []kind{
	{"plain", commitAll + "echo staged > staged.txt; git add staged.txt", 1},
	{"no commit", "true", 1},
	{"a rebase in progress", commitAll + `git branch other; echo mine > clash; ` + commitAll +
		`git checkout -q other; echo theirs > clash; ` + commitAll + `! git rebase -`, 1},
	{"two runs at once", commitAll + "git config core.autocrlf input", 2},
}

// describeGit prints what of a repository no run may change.
const describeGit = `git ls-files -s; git for-each-ref refs/heads refs/stash; cat .git/HEAD; ls .git/rebase-merge 2>/dev/null || true`

// createFiles makes the files of item $n. Each item also has a line of its own in shared.txt.
const createFiles = `
mkdir "item $n"; cd "item $n"
seq 100 | sed "s/^/$n /" > old.txt; echo "gone $n" > gone.txt; echo "tool $n" > tool; printf 'one\r\n' > crlf.txt; printf '\0%s' $n > data.bin
cd ..; printf 'before %s\nslot %s\nafter %s\n\n' $n $n $n >> shared.txt
`

// workflow's steps can each be run twice, as an interrupted step is. A merge that arrived twice would double a line.
const workflow = `
steps:
  - for_each: [%s]
    max_concurrent: 3
    isolate: worktree
    setup: mkdir -p ignored
    env: {n: "{{.loop.Item}}"}
    steps:
      - run: |
          cd "item $n"
          if test -e old.txt; then mv old.txt 'new "é".txt'; fi
          rm -f gone.txt
          chmod +x tool
          ln -sfn tool link
          printf 'one\r\ntwo\r\n' > crlf.txt
          printf '\0\377%%s' $n > data.bin
          echo odd > "$(printf -- '-a*\nb')"
      - run: |
          grep -qx "done $n" shared.txt && exit
          awk -v n=$n '{print} $0 == "slot " n {print "done " n}' shared.txt > ignored/shared
          mv ignored/shared shared.txt
`

// checkItem fails unless item $n's change is there exactly once.
const checkItem = `
test "$(grep -cx "done $n" shared.txt)" = 1
cd "item $n"
test ! -e old.txt; test ! -e gone.txt; test -x tool; test "$(readlink link)" = tool
seq 100 | sed "s/^/$n /" | cmp - 'new "é".txt'
printf 'one\r\ntwo\r\n' | cmp - crlf.txt
printf '\0\377%s' $n | cmp - data.bin
echo odd | cmp - ./"$(printf -- '-a*\nb')"
test "$(find . ! -type d -exec echo \; | wc -l)" -eq 6
cd ..
`

// forItems returns a script that runs another for each item of the round.
func (r *round) forItems(script string) string {
	return fmt.Sprintf("for n in $(seq %d); do %s done\n", r.kind.runs*itemsPerRun, script)
}

func (r *round) createRepository() error {
	if err := errors.Join(os.Mkdir(r.path(""), 0o700), os.Mkdir(filepath.Join(r.dir, "home"), 0o700)); err != nil {
		return err
	}
	for run := range r.kind.runs {
		var items []string
		for item := range itemsPerRun {
			items = append(items, fmt.Sprint(run*itemsPerRun+item+1))
		}
		text := fmt.Appendf(nil, workflow, strings.Join(items, ", "))
		if err := os.WriteFile(filepath.Join(r.dir, fmt.Sprintf("flow%d.yaml", run)), text, 0o600); err != nil {
			return err
		}
	}
	_, err := r.shell("git init -q; git config user.name user; git config user.email user@example.com\n" +
		"echo ignored > .gitignore; echo 'crlf.txt eol=crlf' > .gitattributes; : > user.txt\n" + r.forItems(createFiles) + r.kind.script)
	return err
}

func (r *round) verify(gitBefore string, typed int) error {
	_, err := r.shell(r.forItems(checkItem) + `
git fsck --no-dangling --strict
test "$(git worktree list | wc -l)" -eq 1
test -z "$(ls "$HOME/.local/state/awf/worktrees")"
test -z "$(find .git -name '*.lock')"`)
	if err != nil {
		return err
	}
	gitAfter, err := r.shell(describeGit)
	if err != nil || gitAfter != gitBefore {
		return errors.Join(err, fmt.Errorf("the index, HEAD or branches have changed from\n%s\nto\n%s", gitBefore, gitAfter))
	}
	var want strings.Builder
	for n := range typed {
		want.WriteString(userLine(n))
	}
	got, err := os.ReadFile(r.path("user.txt"))
	if err == nil && string(got) != want.String() {
		err = errors.New("user.txt does not hold what the user typed")
	}
	return err
}
