package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// pendingMerge is stored from before a merge writes its first file until it has written its last.
type pendingMerge struct {
	Branch string       `json:"branch"`
	Root   string       `json:"root"`
	Change ports.Change `json:"change"`
}

// Merge implements ports.Worktrees.
func (w *Worktrees) Merge(ctx context.Context, work run.Worktree, root string) ([]string, error) {
	tree, err := w.tree(work.Tree)
	if err != nil {
		return nil, err
	}
	// Only as much is merged as has not been merged before.
	change := ports.Change{From: cmp.Or(w.ref(w.mergedRef(work.Branch)), tree.state.Start), To: w.ref(w.workRef(work.Branch))}
	conflicts, err := w.merge(ctx, pendingMerge{Branch: work.Branch, Root: root, Change: change})
	if err != nil || len(conflicts) > 0 {
		return conflicts, err
	}
	return nil, tree.vacate()
}

// MergeBranch implements ports.Worktrees.
func (w *Worktrees) MergeBranch(ctx context.Context, branch, root string) (ports.Change, []string, error) {
	target, err := w.at(ctx, root)
	if err != nil {
		return ports.Change{}, nil, err
	}
	tip, err := target.git(ctx, "show-ref", "--verify", "--hash", branchRef(branch))
	if err != nil && w.IsMerged(branch) { // An earlier execution has merged the branch, and deleted it.
		tip, err = w.ref(w.workRef(branch)), nil
	}
	if err != nil {
		return ports.Change{}, nil, domain.Errorf(domain.ExecutionFailed, "there is no branch %q", branch)
	}
	// Work of awf's starts from a snapshot, whose uncommitted files are not part of that work.
	start, err := target.startOf(ctx, "--ignore-missing", tip, "^HEAD")
	if err == nil && start == "" {
		start, err = target.git(ctx, "merge-base", "HEAD", tip)
	}
	if err != nil {
		return ports.Change{}, nil, err
	}
	change := ports.Change{From: start, To: tip}
	pending := pendingMerge{Branch: branch, Root: root, Change: change}
	// A branch that has not moved since its last merge is merged whole, because that merge may have been taken back.
	if merged := w.ref(w.mergedRef(branch)); merged != "" && merged != tip {
		pending.Change.From = merged
	}
	conflicts, err := w.merge(ctx, pending)
	return change, conflicts, err
}

// merge makes a change so that a later execution can finish it.
func (w *Worktrees) merge(ctx context.Context, pending pendingMerge) ([]string, error) {
	w.merging.Lock()
	defer w.merging.Unlock()
	if pending.Change.From == pending.Change.To {
		return nil, nil
	}
	if err := writeJSON(filepath.Join(w.dir, mergeFile), pending); err != nil {
		return nil, err
	}
	return w.applyPending(ctx, pending)
}

func (w *Worktrees) applyPending(ctx context.Context, pending pendingMerge) ([]string, error) {
	target, err := w.at(ctx, pending.Root)
	if err != nil {
		return nil, err
	}
	var applied ports.Applied
	forwarded, err := target.fastForward(ctx, pending.Change)
	if err == nil && !forwarded {
		applied, err = target.Apply(ctx, pending.Change, "")
	}
	if err == nil && len(applied.Conflicts) == 0 {
		err = w.setRef(ctx, w.mergedRef(pending.Branch), pending.Change.To)
	}
	return applied.Conflicts, errors.Join(err, os.Remove(filepath.Join(w.dir, mergeFile)))
}

// finishMerge repeats the merge during which awf was killed. A three-way merge leaves alone what has already arrived.
// If it conflicts now, its step finds that again and reports it.
func (w *Worktrees) finishMerge(ctx context.Context) error {
	pending, err := readJSON[pendingMerge](filepath.Join(w.dir, mergeFile))
	isTarget := pending.Root == w.user.root || strings.HasPrefix(pending.Root, w.dir) && exists(pending.Root)
	if err == nil && isTarget {
		_, err = w.applyPending(ctx, pending)
	}
	return err
}
