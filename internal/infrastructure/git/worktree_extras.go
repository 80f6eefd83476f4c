package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// includeFile names, in the syntax of .gitignore, the ignored files that each worktree gets a copy of.
const includeFile = ".worktreeinclude"

// listIncluded returns the ignored files that a .worktreeinclude names.
func (r *Repository) listIncluded(ctx context.Context, subdirectory string) ([]string, error) {
	if !exists(filepath.Join(r.root, includeFile)) && !exists(filepath.Join(r.root, subdirectory, includeFile)) {
		return nil, nil
	}
	named, err := r.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-per-directory="+includeFile)
	if err != nil {
		return nil, err
	}
	untracked, err := r.git(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	isInSnapshot := newPathSet(splitNUL(untracked))
	return slices.DeleteFunc(splitNUL(named), func(path string) bool { return isInSnapshot[path] || strings.HasSuffix(path, "/") }), err
}

// copyIncluded copies the included files again for each piece of work, which so never sees another's edits to them.
func (t *worktree) copyIncluded() error {
	included, err := t.owner.included()
	if err != nil || len(included) == 0 {
		return err
	}
	// A link that a step has left in the way must not lead a copy out of the worktree.
	root, err := os.OpenRoot(t.root)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range included {
		if err := copyInto(root, path, filepath.Join(t.owner.user.root, path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// copyInto copies a file with its mode. Of a link to a file it copies the content, as its target may not be in the worktree.
func copyInto(root *os.Root, path, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if err := errors.Join(root.MkdirAll(filepath.Dir(path), 0o777), root.RemoveAll(path)); err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		link, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return root.Symlink(link, path)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// checkOutSubmodules fills the submodules of the repository at a path in the worktree, as far as the user has them.
// Each is a new repository that borrows the objects of the user's, so nothing is fetched.
func (t *worktree) checkOutSubmodules(ctx context.Context, path, commit string) error {
	dir := filepath.Join(t.root, path)
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return nil
	}
	listing, err := t.client.output(ctx, command{dir: dir, args: []string{"ls-tree", "-r", "-z", commit}})
	if err != nil {
		return err
	}
	for _, entry := range splitNUL(listing) {
		record, isSubmodule := strings.CutPrefix(entry, gitlinkMode+" commit ")
		pinned, name, _ := strings.Cut(record, "\t")
		submodule := filepath.Join(path, name)
		if !isSubmodule {
			continue
		}
		if exists(filepath.Join(t.owner.user.root, submodule, ".git")) {
			err = t.checkOutSubmodule(ctx, submodule, pinned)
		} else {
			err = t.watchSubmodule(ctx, submodule, pinned)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *worktree) checkOutSubmodule(ctx context.Context, path, commit string) error {
	original := command{
		dir:  filepath.Join(t.owner.user.root, path),
		args: []string{"rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir"},
	}
	answer, err := t.client.output(ctx, original)
	if err != nil {
		return err
	}
	format, gitDir, _ := strings.Cut(answer, "\n")
	dir := filepath.Join(t.root, path)
	err = t.owner.change(ctx, t.root,
		[]string{"init", "--quiet", "--template=", "--object-format=" + format, dir},
		[]string{"-C", dir, "config", "lfs.storage", filepath.Join(gitDir, "lfs")})
	if err != nil {
		return err
	}
	alternates := filepath.Join(dir, ".git", "objects", "info", "alternates")
	if err := os.WriteFile(alternates, []byte(filepath.Join(gitDir, "objects")+"\n"), 0o600); err != nil {
		return err
	}
	if err := t.owner.checkOutCleanly(ctx, dir, commit); err != nil {
		return err
	}
	t.state.Submodules[path] = commit
	return t.checkOutSubmodules(ctx, path, commit)
}
