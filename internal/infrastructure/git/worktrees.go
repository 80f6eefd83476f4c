package git

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// A run's directory holds its worktrees, and beside them these files.
const (
	// originFile holds the directory in which the run works.
	originFile = "origin"
	// mergeFile holds the merge that is under way.
	mergeFile = "merge.json"
	// stateSuffix ends the name of the file that holds a worktree's treeState.
	stateSuffix = ".tree.json"
)

// WorktreeStore implements ports.WorktreeStore. Each run has a directory of its own in Dir.
type WorktreeStore struct {
	Client *Client
	Dir    string
}

// Worktrees implements ports.Worktrees.
type Worktrees struct {
	user         *Repository
	subdirectory string
	commonDir    string
	runID        string
	dir          string
	// lock is inherited by each git that changes a worktree, so a resume waits for those that a killed awf left running.
	lock *os.File

	// included lists the files that .worktreeinclude names.
	included func() ([]string, error)
	// merging makes the run's merges take turns.
	merging sync.Mutex

	mu sync.Mutex
	// refs holds the commit of each of the run's refs and branches.
	refs map[string]string
	// named holds the branch names that are given out.
	named map[string]bool
}

// Check implements ports.WorktreeStore.
func (s WorktreeStore) Check(ctx context.Context, dir string) error {
	if _, err := s.Client.Version(ctx); err != nil {
		return domain.Errorf(domain.BadUsage, "%v", err)
	}
	repository, err := s.find(ctx, dir)
	if err != nil {
		return err
	}
	if _, err := repository.git(ctx, "show-ref", "--verify", "--quiet", branchRef("awf")); err == nil {
		return domain.Errorf(domain.BadUsage, `the branch "awf" keeps git from making the branches awf/... that hold unmerged work; `+
			"rename it with: git branch -m awf NEW-NAME")
	}
	return nil
}

func (s WorktreeStore) find(ctx context.Context, dir string) (*Repository, error) {
	found, err := s.Client.Find(ctx, dir)
	if err != nil {
		return nil, err
	}
	repository, inside := found.(*Repository)
	if !inside {
		return nil, domain.Errorf(domain.BadUsage, "%s is not in a git repository", dir)
	}
	return repository, nil
}

// Origin implements ports.WorktreeStore.
func (s WorktreeStore) Origin(runID string) string {
	origin, _ := os.ReadFile(filepath.Join(s.Dir, runID, originFile)) // A run without the file has no worktrees.
	return string(origin)
}

// Open implements ports.WorktreeStore.
func (s WorktreeStore) Open(ctx context.Context, runID, dir string) (ports.Worktrees, error) {
	w, err := s.open(ctx, runID, dir)
	if err != nil {
		return nil, err
	}
	if err := w.finishMerge(ctx); err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	return w, nil
}

// Remove implements ports.WorktreeStore.
func (s WorktreeStore) Remove(ctx context.Context, runID string) error {
	origin := s.Origin(runID)
	if origin == "" {
		return nil
	}
	w, err := s.open(ctx, runID, origin)
	if err == nil {
		_, err = w.Close(ctx, func(string) bool { return false })
	}
	return err
}

func (s WorktreeStore) open(ctx context.Context, runID, dir string) (*Worktrees, error) {
	user, err := s.find(ctx, dir)
	if err != nil {
		return nil, err
	}
	w := &Worktrees{user: user, runID: runID, named: map[string]bool{}}
	w.included = sync.OnceValues(func() ([]string, error) { return user.listIncluded(context.WithoutCancel(ctx), w.subdirectory) })
	if w.subdirectory, err = s.Client.output(ctx, command{dir: dir, args: []string{"rev-parse", "--show-prefix"}}); err != nil {
		return nil, err
	}
	if w.commonDir, err = user.git(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err != nil {
		return nil, err
	}
	if w.dir, err = s.makeRunDir(runID, dir); err != nil {
		return nil, err
	}
	if w.lock, err = lockDir(ctx, w.dir); err != nil {
		return nil, err
	}
	if err := w.recover(ctx); err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	return w, nil
}

func (s WorktreeStore) makeRunDir(runID, origin string) (string, error) {
	dir := filepath.Join(s.Dir, runID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	// The home directory may itself be a working tree, which must not take these in.
	if err := os.WriteFile(filepath.Join(s.Dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return "", err
	}
	if err := replaceFile(filepath.Join(dir, originFile), []byte(origin)); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// lockDir waits until no other process holds a directory. Closing the file unlocks it.
func lockDir(ctx context.Context, dir string) (*os.File, error) {
	return (&Repository{gitDir: dir}).lock(ctx, syscall.LOCK_EX)
}

// recover learns what earlier executions left.
func (w *Worktrees) recover(ctx context.Context) error {
	w.refs = map[string]string{}
	for _, prefix := range []string{w.workRef(""), w.mergedRef(""), w.openRef(""), branchRef(w.branchPrefix())} {
		refs, err := w.user.Refs(ctx, prefix)
		if err != nil {
			return err
		}
		for ref, commit := range refs {
			w.refs[ref] = commit
		}
	}
	trees, err := w.trees()
	if err != nil {
		return err
	}
	for _, tree := range trees {
		w.named[tree.state.Work.Branch] = true
	}
	return nil
}

// Root implements ports.Worktrees.
func (w *Worktrees) Root() (root, subdirectory string) { return w.user.root, w.subdirectory }

// Repository implements ports.Worktrees.
func (w *Worktrees) Repository() ports.Repository { return w.user }

// Dir implements ports.Worktrees. Git names its record of a worktree after the directory, so the run's id is part of that.
func (w *Worktrees) Dir(tree string) string {
	return filepath.Join(w.dir, "awf-"+run.ShortID(w.runID)+"-"+tree)
}

// Snapshot implements ports.Worktrees.
func (w *Worktrees) Snapshot(ctx context.Context, root string) (ports.Snapshot, error) {
	repository, err := w.at(ctx, root)
	if err != nil {
		return ports.Snapshot{}, err
	}
	return repository.Snapshot(ctx, ports.SnapshotRequest{Refs: run.SnapshotRefs(w.runID), AnySize: true})
}

// at returns the working tree at root: the user's, or a worktree around the work.
func (w *Worktrees) at(ctx context.Context, root string) (*Repository, error) {
	if root == w.user.root {
		return w.user, nil
	}
	return w.user.client.open(ctx, root)
}

// trees returns the worktrees that have been begun.
func (w *Worktrees) trees() ([]*worktree, error) {
	entries, err := os.ReadDir(w.dir)
	if err != nil {
		return nil, err
	}
	var trees []*worktree
	for _, entry := range entries {
		if name, isState := strings.CutSuffix(entry.Name(), stateSuffix); isState {
			tree, err := w.tree(name)
			if err != nil {
				return nil, err
			}
			trees = append(trees, tree)
		}
	}
	return trees, nil
}

// Close implements ports.Worktrees.
func (w *Worktrees) Close(ctx context.Context, keep func(tree string) bool) ([]string, error) {
	defer w.lock.Close()
	trees, err := w.trees()
	if err != nil {
		return nil, err
	}
	failures := make([]error, len(trees))
	var closing sync.WaitGroup
	for i, tree := range trees {
		closing.Go(func() {
			failures[i] = tree.rescue(ctx)
			if failures[i] == nil && !keep(tree.name) {
				failures[i] = tree.remove(ctx)
			}
		})
	}
	closing.Wait()
	err = errors.Join(failures...)
	if err == nil && !slices.ContainsFunc(trees, func(tree *worktree) bool { return keep(tree.name) }) {
		err = os.RemoveAll(w.dir)
	}
	return w.tidyBranches(ctx), err
}

// replaceFile writes a file so that a kill leaves either its old or its new content.
func replaceFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func writeJSON[T treeState | pendingMerge](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return replaceFile(path, data)
}

// readJSON returns the zero value if there is no such file.
func readJSON[T treeState | pendingMerge](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}
