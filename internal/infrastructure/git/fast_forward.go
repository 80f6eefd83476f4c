package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"awf/internal/ports"
)

// absentMode is the mode of a file on the side of a change that does not have it.
const absentMode = "000000"

// changedEntries holds the files that a change touches.
type changedEntries struct {
	// before and after hold the files of each side, as update-index --index-info takes them.
	before, after []string
	// listing holds a letter and a path for each file.
	listing []string
	// created names the files that only after has.
	created      []string
	hasSubmodule bool
}

// fastForward makes a change if each file that it touches is still as the change found it, and reports whether it did.
// There is nothing to merge then, so it reads only those files, where Apply reads the whole working tree.
// Once it has begun to write, it finishes even if ctx ends or awf is killed.
func (r *Repository) fastForward(ctx context.Context, change ports.Change) (bool, error) {
	entries, err := r.readChangedEntries(ctx, change)
	if err != nil || entries.hasSubmodule {
		return false, err
	}
	dir, err := os.MkdirTemp("", "awf-index-")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	before, after := filepath.Join(dir, "before"), filepath.Join(dir, "after")
	if err := r.writeIndex(ctx, before, entries.before); err != nil {
		return false, err
	}
	if err := r.writeIndex(ctx, after, entries.after); err != nil {
		return false, err
	}
	tree, err := r.output(ctx, command{index: after, args: []string{"write-tree", "--missing-ok"}})
	if err != nil {
		return false, err
	}

	lock, err := r.lock(ctx, syscall.LOCK_EX)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	for _, path := range entries.created {
		if !r.isVacant(path) {
			return false, nil
		}
	}
	if _, err := r.findObstacles(entries.listing, nil); err != nil {
		return false, err
	}
	// The refresh fails if a file is missing or differs, and read-tree fails before it writes if one was edited since.
	if len(entries.before) > 0 {
		_, err = r.output(ctx, command{index: before, args: []string{"update-index", "--refresh"}})
	}
	if err == nil {
		defer restorePermissions(r.readPermissions(entries.listing))
		write := command{index: before, lock: lock, args: []string{"read-tree", "-m", "-u", "--no-sparse-checkout", tree}}
		_, err = r.output(context.WithoutCancel(ctx), write)
	}
	if isGitFailure(err) {
		return false, nil
	}
	return err == nil, err
}

func (r *Repository) readChangedEntries(ctx context.Context, change ports.Change) (changedEntries, error) {
	output, err := r.git(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", change.From, change.To, "--")
	var entries changedEntries
	if err != nil {
		return entries, err
	}
	for pair := range slices.Chunk(splitNUL(output), 2) {
		record, path := strings.Fields(strings.TrimPrefix(pair[0], ":")), pair[1]
		oldMode, newMode, oldObject, newObject, letter := record[0], record[1], record[2], record[3], record[4]
		entries.listing = append(entries.listing, letter, path)
		entries.hasSubmodule = entries.hasSubmodule || oldMode == gitlinkMode || newMode == gitlinkMode
		if oldMode == absentMode {
			entries.created = append(entries.created, path)
		} else {
			entries.before = append(entries.before, oldMode+" "+oldObject+"\t"+path)
		}
		if newMode != absentMode {
			entries.after = append(entries.after, newMode+" "+newObject+"\t"+path)
		}
	}
	return entries, nil
}

// writeIndex makes an index that holds only these entries. Git takes an index that does not exist for an empty one.
func (r *Repository) writeIndex(ctx context.Context, index string, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	_, err := r.output(ctx, command{index: index, args: []string{"update-index", "-z", "--index-info"}, stdin: strings.Join(entries, "\x00") + "\x00"})
	return err
}

// isVacant reports whether a file can be created at a path without replacing a file, a link or a directory.
func (r *Repository) isVacant(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(r.root, dir)); err == nil && !info.IsDir() {
			return false
		}
	}
	return !exists(filepath.Join(r.root, path))
}
