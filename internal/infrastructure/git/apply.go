package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"awf/internal/ports"
)

// maxTries is how often a snapshot or a merge starts, if somebody keeps editing the files that it works on.
const maxTries = 3

// isGitFailure reports whether git ran and failed.
func isGitFailure(err error) bool {
	_, failed := errors.AsType[*exec.ExitError](err)
	return failed
}

// Merge implements ports.Repository. The parent of the new commit is onto.
func (r *Repository) Merge(ctx context.Context, onto string, change ports.Change) (string, []string, error) {
	tree, conflicts, err := r.mergeTrees(ctx, onto, change)
	if err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	commit, err := r.commit(ctx, tree, onto, "awf merge")
	return commit, nil, err
}

// mergeTrees gives both sides change.From as their parent, because git before 2.40 cannot be told a merge's base.
func (r *Repository) mergeTrees(ctx context.Context, onto string, change ports.Change) (tree string, conflicts []string, err error) {
	ours, err := r.commit(ctx, onto+"^{tree}", change.From, "ours")
	if err != nil {
		return "", nil, err
	}
	theirs, err := r.commit(ctx, change.To+"^{tree}", change.From, "theirs")
	if err != nil {
		return "", nil, err
	}
	output, err := r.git(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	fields := splitNUL(output)
	if len(fields) > 1 {
		for _, name := range fields[1:] {
			// Where a file and a directory collide, git adds the name of a side to the file's.
			conflicts = append(conflicts, strings.TrimSuffix(strings.TrimSuffix(name, "~"+ours), "~"+theirs))
		}
		return "", slices.Compact(conflicts), nil
	}
	if err != nil {
		_, tooOld := r.client.Version(ctx)
		return "", nil, errors.Join(tooOld, err)
	}
	return fields[0], nil, nil
}

// Apply implements ports.Repository.
func (r *Repository) Apply(ctx context.Context, change ports.Change, refs string) (ports.Applied, error) {
	lock, err := r.lock(ctx, syscall.LOCK_EX)
	if err != nil {
		return ports.Applied{}, err
	}
	defer lock.Close()
	var applied ports.Applied
	for range maxTries {
		err = r.withIndexCopy(func(index string) error {
			applied, err = r.apply(ctx, change, refs, index, lock)
			return err
		})
		if !isGitFailure(err) {
			break
		}
	}
	return applied, err
}

func (r *Repository) apply(ctx context.Context, change ports.Change, refs, index string, lock *os.File) (ports.Applied, error) {
	before, found, err := r.snapshot(ctx, index, ports.SnapshotRequest{Touching: []ports.Change{change}})
	if err != nil {
		return ports.Applied{}, err
	}
	unchanged := ports.Applied{Change: ports.Change{From: before, To: before}}
	after, conflicts, err := r.Merge(ctx, before, change)
	if err != nil || len(conflicts) > 0 {
		unchanged.Conflicts = conflicts
		return unchanged, err
	}
	listing, err := r.git(ctx, "diff-tree", "-r", "-z", "--name-status", "--no-renames", before, after, "--")
	if err != nil || listing == "" {
		return unchanged, err
	}
	unchanged.Conflicts, err = r.findObstacles(splitNUL(listing), found.leftOut)
	if err != nil || len(unchanged.Conflicts) > 0 {
		return unchanged, err
	}
	// The ref keeps before too, which is the parent of after.
	if err := r.keep(ctx, refs, after); err != nil {
		return unchanged, err
	}
	// read-tree takes a file that was only touched for an edited one, unless the index is refreshed.
	if _, err := r.output(ctx, command{index: index, args: []string{"update-index", "-q", "--ignore-submodules", "--refresh"}}); err != nil {
		return unchanged, err
	}
	// read-tree checks every file before it writes any, and refuses if one was edited since the snapshot.
	// If it obeyed a sparse checkout, it would skip changes outside that, and delete the user's own files there.
	write := command{index: index, lock: lock, args: []string{"read-tree", "-m", "-u", "--no-sparse-checkout", before, after}}
	defer restorePermissions(r.readPermissions(splitNUL(listing)))
	if _, err := r.output(context.WithoutCancel(ctx), write); err != nil {
		if unchanged.Conflicts = r.findHiddenEdits(ctx, before, splitNUL(listing)); len(unchanged.Conflicts) > 0 {
			return unchanged, nil
		}
		return unchanged, err
	}
	return ports.Applied{Change: ports.Change{From: before, To: after}}, nil
}

// findHiddenEdits returns the files of a listing that differ from a snapshot because git is told to skip them,
// with assume-unchanged or skip-worktree. It only explains a failure, so it returns nothing if it fails itself.
func (r *Repository) findHiddenEdits(ctx context.Context, snapshot string, listing []string) []string {
	entries, _ := r.git(ctx, "ls-files", "-v", "-z")
	isSkipped := pathSet{}
	for _, entry := range splitNUL(entries) {
		tag, path, _ := strings.Cut(entry, " ")
		isSkipped[path] = tag == "h" || tag == "s" || tag == "S"
	}
	var edited []string
	for pair := range slices.Chunk(listing, 2) {
		path := pair[1]
		if !isSkipped[path] {
			continue
		}
		onDisk, err := r.git(ctx, "hash-object", "--", path)
		if stored, _ := r.git(ctx, "rev-parse", snapshot+":"+path); err == nil && onDisk != stored {
			edited = append(edited, path)
		}
	}
	return edited
}

// findObstacles returns the paths at which a merge would overwrite something that no snapshot holds, such as an ignored file.
// It is an error if a directory cannot be written to, since git would notice that only halfway through.
// listing holds a letter and a path for each file that changes.
func (r *Repository) findObstacles(listing, leftOut []string) ([]string, error) {
	isLeftOut := newPathSet(leftOut)
	holdsLeftOut := pathSet{}
	for _, path := range leftOut {
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			holdsLeftOut[dir] = true
		}
	}
	var obstacles []string
	for pair := range slices.Chunk(listing, 2) {
		letter, path := pair[0], pair[1]
		nearest, isDir := r.nearestExisting(path)
		replacesNearest := nearest == path || !isDir
		if letter == "A" && (holdsLeftOut[path] || replacesNearest && isLeftOut.covers(nearest)) {
			obstacles = append(obstacles, path)
		}
		dir := filepath.Join(r.root, nearest)
		if replacesNearest {
			dir = filepath.Dir(dir)
		}
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return nil, fmt.Errorf("cannot write to %s: %w", dir, err)
		}
	}
	return obstacles, nil
}

// nearestExisting returns path if it is on disk, or else the nearest thing above it that is.
func (r *Repository) nearestExisting(path string) (nearest string, isDir bool) {
	for ; path != "."; path = filepath.Dir(path) {
		if info, err := os.Lstat(filepath.Join(r.root, path)); err == nil {
			return path, info.IsDir()
		}
	}
	return ".", true
}
