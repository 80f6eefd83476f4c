package git

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

const (
	testRunID = "0123456789abcdef"
	// sparseFiles leaves the directory "out" out of the checkout.
	sparseFiles = "mkdir in out; seq 9 > in/a; seq 9 > out/a; git add .; git commit -qm first; git sparse-checkout set in\n"
)

func (s *scratchRepository) newStore() WorktreeStore {
	return WorktreeStore{Client: New(s.environ), Dir: s.t.TempDir()}
}

// work runs a script in a new worktree, and commits what it did.
func (s *scratchRepository) work(trees ports.Worktrees, script string) (run.Worktree, ports.Change) {
	s.t.Helper()
	base, err := trees.Snapshot(s.t.Context(), s.Root())
	require.NoError(s.t, err)
	work := run.Worktree{Tree: "tree", Base: base.Commit, Branch: trees.NewBranch("work")}
	_, err = trees.Checkout(s.t.Context(), work, ports.WorktreeSetup{})
	require.NoError(s.t, err)
	s.sh("cd '" + trees.Dir(work.Tree) + "'\n" + script)
	change, err := trees.Commit(s.t.Context(), work)
	require.NoError(s.t, err)
	return work, change
}

func (s *scratchRepository) openWorktrees(store WorktreeStore) ports.Worktrees {
	s.t.Helper()
	trees, err := store.Open(s.t.Context(), testRunID, s.dir)
	require.NoError(s.t, err)
	return trees
}

func keepNone(string) bool { return false }

func TestUndoKeepsFilesOutsideASparseCheckout(t *testing.T) {
	for name, option := range map[string]string{"full index": "--no-sparse-index", "sparse index": "--sparse-index"} {
		t.Run(name, func(t *testing.T) {
			s := newScratchRepository(t, sparseFiles+"git sparse-checkout reapply "+option+"; mkdir notes; echo mine > notes/todo")
			before := s.sh(listFiles)
			assert.Empty(t, s.apply(s.change("echo step >> in/a").Reversed()))
			assert.Equal(t, before, s.sh(listFiles))
		})
	}
}

func TestWorkOutsideASparseCheckoutArrives(t *testing.T) {
	for name, option := range map[string]string{"full index": "--no-sparse-index", "sparse index": "--sparse-index"} {
		t.Run(name, func(t *testing.T) {
			s := newScratchRepository(t, sparseFiles+"git sparse-checkout reapply "+option)
			trees := s.openWorktrees(s.newStore())
			work, _ := s.work(trees, "mkdir new out; echo new > new/file; echo edited > out/a")
			conflicts, err := trees.Merge(t.Context(), work, s.Root())
			require.NoError(t, err)
			assert.Empty(t, conflicts)
			assert.Equal(t, "new\nedited\n", s.sh("cat new/file out/a"))
		})
	}
}

func TestRebuiltWorktreeHasTheWorkOutsideASparseCheckout(t *testing.T) {
	s := newScratchRepository(t, sparseFiles+"mkdir notes; echo mine > notes/todo")
	store := s.newStore()
	trees := s.openWorktrees(store)
	work, change := s.work(trees, "mkdir new; cp notes/todo new/file; test ! -e out")
	_, err := trees.Close(t.Context(), keepNone)
	require.NoError(t, err)

	trees = s.openWorktrees(store)
	snapshot, err := trees.Checkout(t.Context(), work, ports.WorktreeSetup{})
	require.NoError(t, err)
	assert.Empty(t, snapshot, "work that was begun no longer has the files of its base")
	assert.Equal(t, "mine\n", s.sh("cat '"+trees.Dir(work.Tree)+"/new/file'"))
	again, err := trees.Commit(t.Context(), work)
	require.NoError(t, err)
	assert.Equal(t, change, again)
}

func TestChangedFilesKeepTheirPermissions(t *testing.T) {
	s := newScratchRepository(t, "echo key > private; echo x > tool; chmod 600 private tool")
	change := s.change("echo more >> private; chmod 700 tool")
	const listModes = "ls -l private tool | cut -c 1-10"
	assert.Empty(t, s.apply(change.Reversed()))
	assert.Equal(t, "-rw-------\n-rw-------\n", s.sh(listModes))
	assert.Empty(t, s.apply(change))
	assert.Equal(t, "-rw-------\n-rwx------\n", s.sh(listModes))
}

func TestFileDoesNotReplaceADirectoryInsideAnIgnoredOne(t *testing.T) {
	s := newScratchRepository(t, "mkdir build; echo x > build/out")
	change := s.change("rm build/out")
	s.sh("echo build/ > .gitignore; mkdir build/out; echo mine > build/out/file")
	assert.Equal(t, []string{"build/out"}, s.apply(change.Reversed()))
	assert.Equal(t, "mine\n", s.sh("cat build/out/file"))
}

func TestBranchMergesWhateverGrepIsSetTo(t *testing.T) {
	s := newScratchRepository(t, "git config grep.patternType fixed; seq 9 > a; git add a; git commit -qm first; echo draft > draft")
	trees := s.openWorktrees(s.newStore())
	work, _ := s.work(trees, "echo step >> a")
	branch, err := trees.Keep(t.Context(), work)
	require.NoError(t, err)
	s.sh("rm draft")
	_, conflicts, err := trees.MergeBranch(t.Context(), branch, s.Root())
	require.NoError(t, err)
	assert.Empty(t, conflicts)
	assert.Equal(t, " M a\n", s.sh("git status --porcelain"))
}

func TestRemovingWorktreesDoesNotFinishAMerge(t *testing.T) {
	s := newScratchRepository(t, "seq 9 > a; git add a; git commit -qm first")
	store := s.newStore()
	trees := s.openWorktrees(store)
	work, change := s.work(trees, "echo step > new")
	// This is what a kill leaves just after a merge has begun.
	require.NoError(t, writeJSON(filepath.Join(store.Dir, testRunID, mergeFile), pendingMerge{work.Branch, s.Root(), change}))
	require.NoError(t, trees.(*Worktrees).lock.Close())

	require.NoError(t, store.Remove(t.Context(), testRunID))
	assert.Empty(t, s.sh("git status --porcelain"))
	assert.Equal(t, "step\n", s.sh("git show "+work.Branch+":new"))
	_, err := os.Stat(trees.Dir(work.Tree))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestCommitsThatTheUserAddsToABranchStay(t *testing.T) {
	s := newScratchRepository(t, "seq 9 > a; git add a; git commit -qm first")
	trees := s.openWorktrees(s.newStore())
	work, _ := s.work(trees, "echo early > new")
	_, err := trees.Keep(t.Context(), work)
	require.NoError(t, err)
	s.sh("git switch -q " + work.Branch + "; echo mine > new; git commit -qam mine; git switch -q main")
	s.sh("echo late > '" + trees.Dir(work.Tree) + "/new'")

	branches, err := trees.Close(t.Context(), keepNone)
	require.NoError(t, err)
	assert.Equal(t, "mine\n", s.sh("git show "+work.Branch+":new"))
	require.Len(t, branches, 2)
	assert.Equal(t, "late\n", s.sh("git show "+branches[1]+":new"))
}

func TestWorktreesAreRefusedIfNoBranchCanBeMade(t *testing.T) {
	s := newScratchRepository(t, "git commit -q --allow-empty -m first; git branch awf/other")
	require.NoError(t, s.newStore().Check(t.Context(), s.dir))
	s.sh("git branch -D awf/other; git branch awf")
	assert.ErrorContains(t, s.newStore().Check(t.Context(), s.dir), "git branch -m awf")
}
