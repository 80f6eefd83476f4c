package git

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain/run"
)

// A piece of work has up to four refs. Its work ref holds its latest commit, and its merged ref the latest that was merged.
// It has an open ref while its worktree may be ahead of its work ref.
// Only work that is left unmerged gets a branch.

func (w *Worktrees) workRef(branch string) string {
	return run.SnapshotRefs(w.runID) + "work/" + branch
}

func (w *Worktrees) mergedRef(branch string) string {
	return run.SnapshotRefs(w.runID) + "merged/" + branch
}

func (w *Worktrees) openRef(branch string) string {
	return run.SnapshotRefs(w.runID) + "open/" + branch
}

func branchRef(branch string) string { return "refs/heads/" + branch }

func (w *Worktrees) branchPrefix() string { return "awf/" + run.ShortID(w.runID) + "/" }

// ref returns the commit of one of the run's refs, or "".
func (w *Worktrees) ref(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refs[name]
}

func (w *Worktrees) setRef(ctx context.Context, name, commit string) error {
	return w.updateRef(ctx, name, commit, "update-ref", name, commit)
}

// branchTip returns the commit of a branch that the run has made, or "". It asks git, since the user may have moved or deleted it.
func (w *Worktrees) branchTip(ctx context.Context, branch string) (string, error) {
	ref := branchRef(branch)
	if w.ref(ref) == "" {
		return "", nil
	}
	found, err := w.user.Refs(ctx, ref)
	if err != nil {
		return "", err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refs[ref] = found[ref]
	if found[ref] == "" {
		delete(w.refs, ref)
	}
	return found[ref], nil
}

// moveBranch fails if the branch is checked out somewhere.
func (w *Worktrees) moveBranch(ctx context.Context, branch, commit string) error {
	lock, err := lockDir(ctx, w.commonDir) // Git reads the records of all worktrees for this.
	if err != nil {
		return err
	}
	defer lock.Close()
	return w.updateRef(ctx, branchRef(branch), commit, "branch", "--force", "--no-track", branch, commit)
}

func (w *Worktrees) updateRef(ctx context.Context, name, commit string, args ...string) error {
	if err := w.change(ctx, w.user.root, args); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refs[name] = commit
	return nil
}

// NewBranch implements ports.Worktrees.
func (w *Worktrees) NewBranch(label string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	branch := w.branchPrefix() + label
	for n := 2; w.named[branch] || w.refs[w.workRef(branch)] != ""; n++ {
		branch = w.branchPrefix() + label + "." + strconv.Itoa(n)
	}
	w.named[branch] = true
	return branch
}

// Keep implements ports.Worktrees. If the user has taken the work's branch over, it makes another beside it.
func (w *Worktrees) Keep(ctx context.Context, work run.Worktree) (string, error) {
	commit := w.ref(w.workRef(work.Branch))
	branch := work.Branch
	tip, err := w.branchTip(ctx, branch)
	if err != nil {
		return "", err
	}
	if tip != "" && tip != commit {
		branch += "." + commit[:8]
	}
	if w.ref(branchRef(branch)) != "" {
		return branch, nil
	}
	return branch, w.moveBranch(ctx, branch, commit)
}

// IsMerged implements ports.Worktrees.
func (w *Worktrees) IsMerged(branch string) bool {
	merged := w.ref(w.mergedRef(branch))
	return merged != "" && merged == w.ref(w.workRef(branch))
}

// tidyBranches deletes the run's branches whose work has been merged, and returns the others that change something.
func (w *Worktrees) tidyBranches(ctx context.Context) []string {
	var unmerged []string
	for ref, commit := range w.refs {
		branch, isBranch := strings.CutPrefix(ref, branchRef(""))
		switch {
		case !isBranch:
		case w.refs[w.mergedRef(branch)] != commit:
			if !w.changesNothing(ctx, branch, commit) {
				unmerged = append(unmerged, branch)
			}
		default:
			w.deleteBranch(ctx, branch, commit)
		}
	}
	slices.Sort(unmerged)
	return unmerged
}

// changesNothing reports whether a branch is as awf left it, with the files from which its work started.
func (w *Worktrees) changesNothing(ctx context.Context, branch, commit string) bool {
	if w.refs[w.workRef(branch)] != commit {
		return false
	}
	start, err := w.user.startOf(ctx, commit)
	if err == nil {
		_, err = w.user.git(ctx, "diff-tree", "--quiet", "--ignore-submodules=none", start, branchRef(branch), "--")
	}
	return err == nil
}

// deleteBranch leaves a branch that has moved or is checked out. That is no fault, as its work has been merged.
func (w *Worktrees) deleteBranch(ctx context.Context, branch, commit string) {
	if tip, err := w.user.git(ctx, "rev-parse", "--verify", branchRef(branch)); err == nil && tip == commit {
		_ = w.change(ctx, w.user.root, []string{"branch", "--delete", "--force", branch})
	}
}
