package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// startTrailer names, in the message of a work's commit, the commit from which the work started.
const startTrailer = "Awf-Base"

// gitlinkMode is the mode of a submodule in a tree.
const gitlinkMode = "160000"

// Commit implements ports.Worktrees.
func (w *Worktrees) Commit(ctx context.Context, work run.Worktree) (ports.Change, error) {
	tree, err := w.tree(work.Tree)
	if err != nil {
		return ports.Change{}, err
	}
	if tree.state.Work != work {
		return ports.Change{}, fmt.Errorf("%s does not hold the work of %s", tree.root, work.Branch)
	}
	return tree.commitWork(ctx)
}

// rescue puts what the worktree holds on its work's branch, unless that has been merged or is nothing.
func (t *worktree) rescue(ctx context.Context) error {
	work := t.state.Work
	if work.Branch == "" {
		return nil
	}
	var err error
	if t.isIntact() {
		var change ports.Change
		change, err = t.commitWork(ctx)
		if change.From == change.To {
			return err
		}
	} else if exists(t.root) {
		return t.setAside([]string{"."}, "git has lost its record of a worktree")
	}
	if t.owner.ref(t.owner.workRef(work.Branch)) == "" || t.owner.IsMerged(work.Branch) {
		return err
	}
	_, keepErr := t.owner.Keep(ctx, work)
	return errors.Join(err, keepErr)
}

// commitWork commits the files on top of the worktree's HEAD, so that commits which a step made stay.
func (t *worktree) commitWork(ctx context.Context) (ports.Change, error) {
	files, found, err := t.writeFiles(ctx)
	if err != nil {
		return ports.Change{}, err
	}
	listing, err := t.git(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", t.state.Start, files, "--")
	if err != nil {
		return ports.Change{}, err
	}
	commit, err := t.commitIfNew(ctx, files, found.head)
	if err != nil {
		return ports.Change{}, err
	}
	if open := t.owner.openRef(t.state.Work.Branch); t.owner.ref(open) != "" {
		if err := t.owner.updateRef(ctx, open, "", "update-ref", "-d", open); err != nil {
			return ports.Change{}, err
		}
	}
	change := ports.Change{From: t.state.Start, To: commit}
	if listing == "" {
		change.To = change.From
	}
	inner, err := t.changedRepositories(ctx, splitNUL(listing), found)
	if err == nil && len(inner) > 0 {
		err = t.setAside(inner, "awf cannot merge changes to a submodule or another repository ("+strings.Join(inner, ", ")+")")
	}
	return change, err
}

func (t *worktree) commitIfNew(ctx context.Context, files, head string) (string, error) {
	branch := t.state.Work.Branch
	ref := t.owner.workRef(branch)
	earlier := t.owner.ref(ref)
	if earlier != "" {
		held, err := t.git(ctx, "show", "--no-patch", "--no-show-signature", "--format=%T %P", earlier)
		if err != nil || held == files+" "+head {
			return earlier, err
		}
	}
	commit, err := t.commit(ctx, files, head, "Work of "+branch+"\n\n"+startTrailer+": "+t.state.Start)
	if err != nil {
		return "", err
	}
	// A branch that the user has moved or checked out stays behind, and Keep then makes another.
	if tip, err := t.owner.branchTip(ctx, branch); err == nil && tip != "" && tip == earlier {
		_ = t.owner.moveBranch(ctx, branch, commit)
	}
	return commit, t.owner.setRef(ctx, ref, commit)
}

// writeFiles stores all files that are not ignored, whatever their size, as a git tree.
// The copies that .worktreeinclude asks for stay out, even if a step has stopped ignoring them.
func (t *worktree) writeFiles(ctx context.Context) (files string, found *status, err error) {
	included, err := t.owner.included()
	if err = errors.Join(err, t.relink()); err != nil {
		return "", nil, err
	}
	isIncluded := newPathSet(included).covers
	err = t.withIndexCopy(func(index string) error {
		if err := t.owner.clearSkipFlags(ctx, t.root, index); err != nil {
			return err
		}
		if found, err = t.readStatus(ctx, index); err != nil {
			return err
		}
		found.untracked = slices.DeleteFunc(found.untracked, isIncluded)
		found.modified = slices.DeleteFunc(found.modified, isIncluded)
		found.deleted = append(found.deleted, included...)
		files, err = t.writeTree(ctx, index, found, nil)
		return err
	})
	return files, found, err
}

// changedRepositories returns the repositories inside the worktree that hold something which a commit of it does not.
// listing holds a raw record and a path for each file that the work has changed.
func (t *worktree) changedRepositories(ctx context.Context, listing []string, found *status) ([]string, error) {
	isRepository := func(path string) bool { return exists(filepath.Join(t.root, path, ".git")) }
	var changed []string
	isListed := pathSet{}
	for pair := range slices.Chunk(listing, 2) {
		isListed[pair[1]] = true
		if strings.Fields(pair[0])[1] == gitlinkMode && isRepository(pair[1]) {
			changed = append(changed, pair[1])
		}
	}
	if slices.ContainsFunc(found.leftOut, isRepository) {
		untracked, err := t.git(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		for _, path := range splitNUL(untracked) {
			if dir, isDir := strings.CutSuffix(path, "/"); isDir {
				changed = append(changed, dir)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.state.Submodules)) {
		if isListed[path] && !isRepository(path) { // Ordinary files have replaced the submodule, and the commit holds them.
			continue
		}
		hasEdits, err := t.submoduleHasEdits(ctx, path)
		if err != nil {
			return nil, err
		}
		if hasEdits {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed), nil
}

// setAside moves directories that no commit can hold to where awf never deletes them. Its error says why and where.
func (t *worktree) setAside(paths []string, reason string) error {
	kept, err := os.MkdirTemp(filepath.Dir(t.owner.dir), "kept-"+run.ShortID(t.owner.runID)+"-")
	if err != nil {
		return err
	}
	for _, path := range paths {
		source, target := filepath.Join(t.root, path), filepath.Join(kept, "files", path)
		if !exists(source) { // It has moved with the submodule around it.
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.Rename(source, target)); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s; the files are now in %s", reason, filepath.Join(kept, "files"))
}

// startOf returns the commit from which the latest work on a branch started, or "" if the branch has no work of awf's.
func (r *Repository) startOf(ctx context.Context, revisions ...string) (string, error) {
	args := []string{
		"log", "-1", "--first-parent", "--no-show-signature", "--basic-regexp", "--grep=^" + startTrailer + ": ",
		"--format=%(trailers:key=" + startTrailer + ",valueonly)",
	}
	start, err := r.git(ctx, slices.Concat(args, revisions, []string{"--"})...)
	return strings.TrimSpace(start), err
}
