package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"awf/internal/ports"
)

// leftOutLabel starts each line of a snapshot's message that names, in quotes, a path which the snapshot left out.
const leftOutLabel = "Left-out: "

// Snapshot implements ports.Repository.
func (r *Repository) Snapshot(ctx context.Context, request ports.SnapshotRequest) (ports.Snapshot, error) {
	lock, err := r.lock(ctx, syscall.LOCK_SH)
	if err != nil {
		return ports.Snapshot{}, err
	}
	defer lock.Close()
	commit, found, err := r.snapshotWithCopy(ctx, request)
	if err != nil {
		return ports.Snapshot{}, err
	}
	return ports.Snapshot{Commit: commit, Oversized: found.oversized}, nil
}

// snapshotWithCopy tries a few times, because git fails on a file that changes or vanishes while it is being read.
func (r *Repository) snapshotWithCopy(ctx context.Context, request ports.SnapshotRequest) (commit string, found *status, err error) {
	for range maxTries {
		err = r.withIndexCopy(func(index string) error {
			commit, found, err = r.snapshot(ctx, index, request)
			return err
		})
		if !isGitFailure(err) {
			break
		}
	}
	return commit, found, err
}

// snapshot brings a copy of the index up to date with the files, and commits it.
func (r *Repository) snapshot(ctx context.Context, index string, request ports.SnapshotRequest) (string, *status, error) {
	found, err := r.readStatus(ctx, index)
	if err != nil {
		return "", nil, err
	}
	if err := found.limitUntracked(r.root, request.AnySize); err != nil {
		return "", nil, err
	}
	if err := r.takeTouched(ctx, request.Touching, found); err != nil {
		return "", nil, err
	}
	var carried []string
	if request.Since != "" && len(found.untracked)+len(found.leftOut) > 0 {
		carried, err = r.matchEarlier(ctx, request.Since, found)
		if err != nil {
			return "", nil, err
		}
	}
	tree := found.head + "^{tree}"
	if !found.isClean() || len(carried) > 0 {
		tree, err = r.writeTree(ctx, index, found, carried)
		if err != nil {
			return "", nil, err
		}
	}
	commit, err := r.commitSnapshot(ctx, tree, found, request.Refs)
	return commit, found, err
}

// commitSnapshot commits a snapshot's tree, and keeps it under refs. Files that have not changed since an earlier snapshot
// under the same refs get that one's commit.
func (r *Repository) commitSnapshot(ctx context.Context, tree string, found *status, refs string) (string, error) {
	lines := []string{"awf snapshot", ""}
	for _, path := range found.leftOut {
		lines = append(lines, leftOutLabel+strconv.Quote(path))
	}
	message := strings.Join(lines, "\n")
	if refs == "" { // Git may collect a commit that no ref keeps, so it is not used again.
		return r.commit(ctx, tree, found.head, message)
	}
	key := strings.Join([]string{r.gitDir, refs, tree, found.head, message}, "\x00")
	return r.client.snapshots.Get(key, func(string) (string, error) {
		commit, err := r.commit(ctx, tree, found.head, message)
		if err != nil {
			return "", err
		}
		return commit, r.keep(ctx, refs, commit)
	})
}

// takeTouched brings back the oversized files that the changes edit or delete, which a merge would take for deleted.
func (r *Repository) takeTouched(ctx context.Context, changes []ports.Change, found *status) error {
	for _, change := range changes {
		if len(found.oversized) == 0 {
			break
		}
		listing, err := r.git(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=a", change.From, change.To, "--")
		if err != nil {
			return err
		}
		touched := newPathSet(splitNUL(listing))
		taken := pathSet{}
		for _, path := range found.oversized {
			if touched[path] {
				taken[path] = true
				found.untracked = append(found.untracked, path)
			}
		}
		found.oversized = slices.DeleteFunc(found.oversized, taken.covers)
		found.leftOut = slices.DeleteFunc(found.leftOut, taken.covers)
	}
	return nil
}

// matchEarlier leaves out the untracked files that an earlier snapshot left out.
// It returns the earlier snapshot's entries for the files that only the new one leaves out.
func (r *Repository) matchEarlier(ctx context.Context, earlier string, found *status) ([]string, error) {
	wasLeftOut, err := r.readLeftOut(ctx, earlier)
	if err != nil {
		return nil, err
	}
	newlyLeftOut := newPathSet(slices.DeleteFunc(slices.Clone(found.leftOut), wasLeftOut.covers))
	found.untracked = slices.DeleteFunc(found.untracked, func(path string) bool {
		if !wasLeftOut.covers(path) {
			return false
		}
		found.leftOut = append(found.leftOut, path)
		return true
	})
	if len(newlyLeftOut) == 0 {
		return nil, nil
	}
	listing, err := r.git(ctx, "ls-tree", "-r", "-z", earlier)
	return slices.DeleteFunc(splitNUL(listing), func(entry string) bool {
		_, path, _ := strings.Cut(entry, "\t")
		return !newlyLeftOut.covers(path)
	}), err
}

func (r *Repository) readLeftOut(ctx context.Context, snapshot string) (pathSet, error) {
	text, err := r.git(ctx, "cat-file", "commit", snapshot)
	paths := pathSet{}
	for line := range strings.SplitSeq(text, "\n") {
		quoted, labelled := strings.CutPrefix(line, leftOutLabel)
		if path, err := strconv.Unquote(quoted); labelled && err == nil {
			paths[path] = true
		}
	}
	return paths, err
}

func (r *Repository) writeTree(ctx context.Context, index string, found *status, carried []string) (string, error) {
	updates := []struct{ options, lines []string }{
		{[]string{"--force-remove", "--stdin"}, found.deleted},
		{[]string{"--index-info"}, carried},
		{[]string{"--add", "--remove", "--replace", "--stdin"}, slices.Concat(found.modified, found.untracked)},
	}
	for _, update := range updates {
		if len(update.lines) == 0 {
			continue
		}
		args := append([]string{"update-index", "-z"}, update.options...)
		if _, err := r.output(ctx, command{index: index, args: args, stdin: strings.Join(update.lines, "\x00") + "\x00"}); err != nil {
			return "", err
		}
	}
	// A partial clone lacks objects on purpose, and looking for them would fetch.
	return r.output(ctx, command{index: index, args: []string{"write-tree", "--missing-ok"}})
}

// withIndexCopy calls work with the path of a temporary copy of the index.
func (r *Repository) withIndexCopy(work func(index string) error) error {
	dir, err := os.MkdirTemp("", "awf-index-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	index := filepath.Join(dir, "index")
	// A repository to which nothing was ever added has no index.
	if err := copyIndex(filepath.Join(r.gitDir, "index"), index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return work(index)
}

// copyIndex keeps the file's time, by which git knows which entries may hide an edit made in the same instant.
func copyIndex(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
