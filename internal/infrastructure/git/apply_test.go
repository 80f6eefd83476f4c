package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// scratchRepository is a repository in a temporary directory, without the machine's configuration.
type scratchRepository struct {
	ports.Repository
	t       *testing.T
	dir     string
	environ []string
}

func newScratchRepository(t *testing.T, script string) *scratchRepository {
	s := &scratchRepository{t: t, dir: t.TempDir()}
	s.environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	s.sh("git init -q -b main\n" + script)
	var err error
	s.Repository, err = New(append(s.environ, "GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere")).Find(t.Context(), s.dir)
	require.NoError(t, err)
	return s
}

func (s *scratchRepository) sh(script string) string {
	s.t.Helper()
	shell := exec.Command("sh", "-ec", `git() { command git -c user.name=u -c user.email=u@example.com "$@"; }`+"\n"+script)
	shell.Dir, shell.Env = s.dir, s.environ
	output, err := shell.CombinedOutput()
	require.NoError(s.t, err, string(output))
	return string(output)
}

// change returns what a script changes.
func (s *scratchRepository) change(script string) ports.Change {
	s.t.Helper()
	before, err := s.Snapshot(s.t.Context(), ports.SnapshotRequest{Refs: "refs/awf/test/"})
	require.NoError(s.t, err)
	s.sh(script)
	after, err := s.Snapshot(s.t.Context(), ports.SnapshotRequest{Refs: "refs/awf/test/", Since: before.Commit})
	require.NoError(s.t, err)
	return ports.Change{From: before.Commit, To: after.Commit}
}

func (s *scratchRepository) apply(change ports.Change) []string {
	s.t.Helper()
	applied, err := s.Apply(s.t.Context(), change, "refs/awf/test/")
	require.NoError(s.t, err)
	return applied.Conflicts
}

const (
	someFiles = `seq 30 > a; seq 100 > moved; printf '\0\1' > binary; echo x > tool; ln -s a link; printf 'x\r\n' > crlf
		mkdir dir; echo x > dir/x; echo x > file; `
	listFiles = `find . -name .git -prune -o -type l -exec readlink {} \; -o -type f -exec cksum {} \; -perm -100 -print | sort`
	listState = `cksum .git/index .git/HEAD 2>&1 || true; git for-each-ref refs/heads refs/stash; ls .git`
)

func TestEveryKindOfEditIsUndoneAndRedone(t *testing.T) {
	const edits = `echo more >> a; mv moved 'renamed é'; printf '\0\2' > binary; chmod +x tool; ln -sf tool link; printf 'y\r\n' >> crlf
		rm -r dir file; ln -s a dir; mkdir file; echo x > file/x; echo x > "$(printf 'new\nline\t*')"; echo x > ./-dash`
	states := map[string]string{
		"no commit": someFiles,
		"committed": someFiles + "git add .; git commit -qm first",
		"staged, stashed and split": someFiles + `git add .; git commit -qm first; echo s >> a; git stash -q
			echo staged >> a; git add a; echo unstaged >> a; git update-index --split-index`,
		"in a rebase": someFiles + `git add .; git commit -qm first; git checkout -qb side; echo side >> a; git commit -qam side
			git checkout -q main; echo main >> a; git commit -qam main; git rebase side || true`,
	}
	for name, state := range states {
		t.Run(name, func(t *testing.T) {
			s := newScratchRepository(t, state+`
				mkdir -p .git/hooks
				for hook in reference-transaction post-index-change post-checkout; do
					printf '#!/bin/sh\ntouch .git/hook-ran\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
				done`)
			gitState, before := s.sh(listState), s.sh(listFiles)
			change := s.change(edits)
			after := s.sh(listFiles)

			files, err := s.Files(t.Context(), change)
			require.NoError(t, err)
			assert.Subset(t, files, []run.FileChange{
				{Path: "a", Added: 1}, {Path: "renamed é", OldPath: "moved"}, {Path: "binary", Binary: true}, {Path: "tool"},
			})
			assert.Empty(t, s.apply(change.Reversed()))
			assert.Equal(t, before, s.sh(listFiles))
			assert.Empty(t, s.apply(change))
			assert.Equal(t, after, s.sh(listFiles))
			assert.Equal(t, gitState, s.sh(listState))
			s.sh("git fsck")
		})
	}
}

func TestPatchIsOneThatGitApplies(t *testing.T) {
	s := newScratchRepository(t, someFiles+"git config diff.noprefix true; git config diff.external false")
	before := s.sh(listFiles)
	change := s.change(`echo more >> a; mv moved 'renamed é'; printf '\0\2' > binary; chmod +x tool`)
	var patch strings.Builder
	require.NoError(t, s.Patch(t.Context(), change, true, &patch))
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, ".git", "patch"), []byte(patch.String()), 0o600))
	s.sh("git apply -R .git/patch")
	assert.Equal(t, before, s.sh(listFiles))
}

func TestConflictChangesNothing(t *testing.T) {
	cases := map[string]struct{ step, later, conflict string }{
		"same line":          {"echo step >> a; echo x > new", "echo user >> a", "a"},
		"created and edited": {"echo step >> a; echo x > new", "echo user >> new", "new"},
		"ignored file":       {"echo step >> a; rm file", "echo file > .gitignore; echo mine > file", "file"},
		"ignored directory":  {"echo step >> a; rm file", "echo '*.log' > .gitignore; mkdir file; echo mine > file/x.log", "file"},
		"oversized file":     {"echo step >> a; rm file", "head -c 11000000 /dev/zero > file", "file"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newScratchRepository(t, someFiles)
			change := s.change(c.step)
			files := s.sh(c.later + "\n" + listFiles)
			assert.Equal(t, []string{c.conflict}, s.apply(change.Reversed()))
			assert.Equal(t, files, s.sh(listFiles))
		})
	}
}

func TestFileThatOneSnapshotLeavesOutIsNeitherCreatedNorDeleted(t *testing.T) {
	s := newScratchRepository(t, "echo .env > .gitignore; echo key > .env; echo x > notes; echo x > grows; head -c 11000000 /dev/zero > shrinks")
	change := s.change("echo notes > .gitignore; head -c 11000000 /dev/zero > grows; echo x > shrinks")
	files, err := s.Files(t.Context(), change)
	require.NoError(t, err)
	assert.Equal(t, []run.FileChange{{Path: ".gitignore", Added: 1, Removed: 1}}, files)

	snapshot, err := s.Snapshot(t.Context(), ports.SnapshotRequest{})
	require.NoError(t, err)
	assert.Equal(t, []string{"grows"}, snapshot.Oversized)
	assert.Empty(t, s.apply(change.Reversed()))
	assert.Equal(t, "key\nx\nx\n", s.sh("cat .env notes shrinks"))
}

func TestAnEditThatGitIsToldToSkipIsAConflict(t *testing.T) {
	for _, flag := range []string{"--assume-unchanged", "--skip-worktree"} {
		s := newScratchRepository(t, someFiles+"git add .; git commit -qm first")
		change := s.change("echo more >> a; echo more >> tool")
		files := s.sh("git checkout -q .; git update-index " + flag + " a; echo mine >> a; " + listFiles)
		assert.Equal(t, []string{"a"}, s.apply(change), flag)
		assert.Equal(t, files, s.sh(listFiles), flag)
	}
}
