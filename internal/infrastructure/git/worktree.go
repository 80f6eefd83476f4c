package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// worktree is one of a run's worktrees, which serves one piece of work after another.
type worktree struct {
	*Repository
	owner *Worktrees
	name  string
	state treeState
}

// treeState is stored beside a worktree.
type treeState struct {
	// Work is set exactly while the files are those of a piece of work, and may hold something that no commit does.
	Work run.Worktree `json:"work"`
	// Start is the commit from which the work started: its base, with what setup changed.
	Start string `json:"start"`
	// Submodules holds the commit of each submodule, by its path.
	Submodules map[string]string `json:"submodules"`
	// Ready is set once git has made the worktree.
	Ready bool `json:"ready"`
	// SetupDigest stands for the setup command that has run, and SetupChange is what that did to files that are not ignored.
	SetupDigest string       `json:"setup_digest"`
	SetupChange ports.Change `json:"setup_change"`
}

func (w *Worktrees) tree(name string) (*worktree, error) {
	dir := w.Dir(name)
	repository := &Repository{client: w.user.client, root: dir, gitDir: filepath.Join(w.commonDir, "worktrees", filepath.Base(dir))}
	tree := &worktree{Repository: repository, owner: w, name: name}
	var err error
	tree.state, err = readJSON[treeState](tree.stateFile())
	return tree, err
}

func (t *worktree) stateFile() string { return filepath.Join(t.owner.dir, t.name+stateSuffix) }

func (t *worktree) saveState() error { return writeJSON(t.stateFile(), t.state) }

// change runs git commands that change a working tree or refs, and stops at the first that fails.
func (w *Worktrees) change(ctx context.Context, dir string, commands ...[]string) error {
	for _, args := range commands {
		if _, err := w.user.client.output(ctx, command{dir: dir, args: args, lock: w.lock}); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isIntact reports whether both the worktree and git's record of it are there.
func (t *worktree) isIntact() bool { return t.state.Ready && exists(t.root) && exists(t.gitDir) }

// HasWork implements ports.Worktrees.
func (w *Worktrees) HasWork(work run.Worktree) bool {
	if tree, err := w.tree(work.Tree); err == nil && tree.state.Work == work && tree.isIntact() {
		return true
	}
	return w.ref(w.workRef(work.Branch)) != "" && w.ref(w.openRef(work.Branch)) == ""
}

// Checkout implements ports.Worktrees.
func (w *Worktrees) Checkout(ctx context.Context, work run.Worktree, setup ports.WorktreeSetup) (string, error) {
	tree, err := w.tree(work.Tree)
	if err != nil {
		return "", err
	}
	isInPlace := tree.state.Work == work && tree.isIntact() && tree.state.SetupDigest == setup.Digest
	if !isInPlace {
		if err := tree.fill(ctx, work, setup); err != nil {
			return "", err
		}
	}
	if earlier := w.ref(w.workRef(work.Branch)); earlier != "" {
		return "", w.setRef(ctx, w.openRef(work.Branch), earlier)
	}
	if isInPlace || tree.state.Start != work.Base {
		return "", nil
	}
	return work.Base, nil
}

// fill replaces the worktree's files with those of the work.
func (t *worktree) fill(ctx context.Context, work run.Worktree, setup ports.WorktreeSetup) error {
	if err := t.rescue(ctx); err != nil {
		return err
	}
	if err := t.vacate(); err != nil {
		return err
	}
	if !t.isIntact() {
		if err := t.create(ctx, work.Base); err != nil {
			return err
		}
	}
	start, err := t.prepare(ctx, work.Base, setup)
	if err != nil {
		return err
	}
	if earlier := t.owner.ref(t.owner.workRef(work.Branch)); earlier != "" {
		start, err = t.restore(ctx, earlier)
	} else {
		err = t.reset(ctx, start)
	}
	if err != nil {
		return err
	}
	t.state.Work = work
	t.state.Start = start
	return t.saveState()
}

// vacate notes that the files no longer belong to any work.
func (t *worktree) vacate() error {
	t.state.Work = run.Worktree{}
	return t.saveState()
}

// create makes an empty worktree, in place of whatever a killed process left of one.
func (t *worktree) create(ctx context.Context, base string) error {
	if err := t.remove(ctx); err != nil {
		return err
	}
	t.state = treeState{}
	if err := t.saveState(); err != nil {
		return err
	}
	// Git reads the records of all worktrees when it adds one, and fails on one that is half written.
	lock, err := lockDir(ctx, t.owner.commonDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	add := command{lock: lock, args: []string{"worktree", "add", "--quiet", "--detach", "--no-checkout", t.root, base}}
	if _, err := t.owner.user.output(ctx, add); err != nil {
		return err
	}
	t.state.Ready = true
	return t.saveState()
}

// remove deletes the worktree and git's record of it. Unlike git worktree prune, it leaves the user's other worktrees alone.
func (t *worktree) remove(ctx context.Context) error {
	t.state = treeState{}
	if err := t.saveState(); err != nil {
		return err
	}
	lock, err := lockDir(ctx, t.owner.commonDir)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(t.gitDir), lock.Close()); err != nil {
		return err
	}
	if err := removeTree(t.root); err != nil {
		return err
	}
	return os.Remove(t.stateFile())
}

// removeTree also removes read-only directories, such as those of Go's module cache.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what still cannot be removed.
		}
		return nil
	})
	return os.RemoveAll(root)
}

// prepare runs setup if the worktree needs it. It returns the commit that has base's files with what setup changed in them.
func (t *worktree) prepare(ctx context.Context, base string, setup ports.WorktreeSetup) (string, error) {
	if setup.Run == nil {
		t.state.SetupDigest = ""
		return base, nil
	}
	if t.state.SetupDigest == setup.Digest {
		if t.state.SetupChange == (ports.Change{}) {
			return base, nil
		}
		start, conflicts, err := t.Merge(ctx, base, t.state.SetupChange)
		if err != nil || len(conflicts) == 0 {
			return start, err
		}
	}
	t.state.SetupDigest = ""
	t.state.SetupChange = ports.Change{}
	if err := errors.Join(t.saveState(), t.reset(ctx, base)); err != nil {
		return "", err
	}
	if err := setup.Run(); err != nil {
		return "", err
	}
	files, _, err := t.writeFiles(ctx)
	if err != nil {
		return "", err
	}
	changed, err := t.git(ctx, "diff-tree", "--name-only", base, files, "--")
	if err != nil {
		return "", err
	}
	start := base
	if changed != "" {
		if start, err = t.commit(ctx, files, base, "awf setup"); err != nil {
			return "", err
		}
		t.state.SetupChange = ports.Change{From: base, To: start}
		err = t.keep(ctx, run.SnapshotRefs(t.owner.runID), start)
	}
	t.state.SetupDigest = setup.Digest
	return start, err
}

// reset makes the files those of a commit. Ignored files stay, so that an install serves the next work too.
func (t *worktree) reset(ctx context.Context, commit string) error {
	if err := t.relink(); err != nil {
		return err
	}
	for _, leftover := range []string{"index.lock", "HEAD.lock", "rebase-merge", "rebase-apply", "sequencer"} {
		if err := os.RemoveAll(filepath.Join(t.gitDir, leftover)); err != nil {
			return err
		}
	}
	if err := t.owner.checkOutCleanly(ctx, t.root, commit); err != nil {
		return err
	}
	if err := t.checkOutBeyondSparse(ctx, commit); err != nil {
		return err
	}
	t.state.Submodules = map[string]string{}
	if err := t.checkOutSubmodules(ctx, ".", commit); err != nil {
		return err
	}
	return t.copyIncluded()
}

// checkOutCleanly detaches HEAD, so that a branch which the last work checked out does not move.
func (w *Worktrees) checkOutCleanly(ctx context.Context, dir, commit string) error {
	if err := w.clearSkipFlags(ctx, dir, ""); err != nil {
		return err
	}
	return w.change(ctx, dir, append(withoutLFSDownloads(), "checkout", "--quiet", "--force", "--detach", commit), []string{"clean", "-ffdq"})
}

// checkOutBeyondSparse writes the files that the user has not committed, even where a sparse checkout leaves them out.
func (t *worktree) checkOutBeyondSparse(ctx context.Context, commit string) error {
	if !exists(filepath.Join(t.gitDir, "info", "sparse-checkout")) {
		return nil
	}
	paths, err := t.owner.user.git(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d", "HEAD", commit, "--")
	if err != nil || paths == "" {
		return err
	}
	args := append(withoutLFSDownloads(), "checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin")
	_, err = t.output(ctx, command{args: args, stdin: paths, lock: t.owner.lock})
	return err
}

// withoutLFSDownloads returns the options under which a file that git-lfs does not have stays a pointer.
func withoutLFSDownloads() []string {
	return []string{"-c", "lfs.url=file:///dev/null", "-c", "lfs.skipDownloadErrors=true"}
}

// restore brings back committed work, with its last changes uncommitted as they were. It returns the work's start.
func (t *worktree) restore(ctx context.Context, commit string) (string, error) {
	if err := t.reset(ctx, commit); err != nil {
		return "", err
	}
	if err := t.owner.change(ctx, t.root, []string{"reset", "--quiet", "--mixed", "--intent-to-add", commit + "^", "--"}); err != nil {
		return "", err
	}
	return t.startOf(ctx, commit)
}

// relink writes the file that leads git from the worktree to its repository.
// If a step had deleted it, git would work on a repository above the worktree.
func (t *worktree) relink() error {
	if err := os.WriteFile(filepath.Join(t.root, ".git"), []byte("gitdir: "+t.gitDir+"\n"), 0o600); err != nil {
		return fmt.Errorf("%s is no longer a worktree, and stays as it is: %w", t.root, err)
	}
	return nil
}
