package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// This file finds the changes in a worktree that git status does not show.

// clearSkipFlags takes assume-unchanged and skip-worktree off the files of an index, or of dir's own if index is empty.
// It reads only the index. A sparse checkout keeps skip-worktree, which git itself takes off the files that are there.
func (w *Worktrees) clearSkipFlags(ctx context.Context, dir, index string) error {
	client := w.user.client
	entries, err := client.output(ctx, command{dir: dir, index: index, args: []string{"ls-files", "-v", "-z", "--sparse"}})
	if err != nil {
		return err
	}
	var assumed, skipped []string
	for _, entry := range splitNUL(entries) {
		tag, path, _ := strings.Cut(entry, " ")
		if tag == "h" || tag == "s" {
			assumed = append(assumed, path)
		}
		if tag == "S" || tag == "s" {
			skipped = append(skipped, path)
		}
	}
	clearFlag := func(option string, paths []string) error {
		if len(paths) == 0 {
			return nil
		}
		args := []string{"update-index", option, "-z", "--stdin"}
		_, err := client.output(ctx, command{dir: dir, index: index, args: args, stdin: strings.Join(paths, "\x00") + "\x00", lock: w.lock})
		return err
	}
	if err := clearFlag("--no-assume-unchanged", assumed); err != nil || len(skipped) == 0 {
		return err
	}
	isSparse, err := client.output(ctx, command{dir: dir, args: []string{"config", "--type=bool", "--default=false", "core.sparseCheckout"}})
	if err != nil || isSparse == "true" {
		return err
	}
	return clearFlag("--no-skip-worktree", skipped)
}

// submoduleHasEdits reports whether a submodule has uncommitted edits or, if it is not checked out, any files.
func (t *worktree) submoduleHasEdits(ctx context.Context, path string) (bool, error) {
	dir := filepath.Join(t.root, path)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return false, nil
	}
	if !exists(filepath.Join(dir, ".git")) {
		files, err := os.ReadDir(dir)
		return len(files) > 0, err
	}
	if err := t.owner.clearSkipFlags(ctx, dir, ""); err != nil {
		return false, err
	}
	edits, err := t.client.output(ctx, command{dir: dir, args: []string{"status", "--porcelain", "-unormal"}})
	return edits != "", err
}

// watchSubmodule notes a submodule that the user has not checked out, unless setup has put files of its own there.
func (t *worktree) watchSubmodule(ctx context.Context, path, commit string) error {
	hasEdits, err := t.submoduleHasEdits(ctx, path)
	if err == nil && !hasEdits {
		t.state.Submodules[path] = commit
	}
	return err
}
