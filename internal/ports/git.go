package ports

import (
	"context"
	"io"

	"awf/internal/domain/run"
)

// Git reaches the user's repositories. It never fetches. Apart from Repository.Commit, it runs no hooks and needs no user.name.
type Git interface {
	// Version returns git's version. It is an error if git is missing or too old.
	Version(ctx context.Context) (string, error)
	// Find returns the working tree that holds dir. Outside a repository it returns nil and starts no process.
	Find(ctx context.Context, dir string) (Repository, error)
	// RealDir returns dir with its links resolved, as in Repository.Root. It starts no process.
	RealDir(dir string) string
}

// Repository is one working tree of a repository. Only Commit changes its index or HEAD, and nothing changes its stash.
// It is safe for concurrent use.
type Repository interface {
	// Root returns the top of the working tree, with links resolved.
	Root() string
	// Snapshot commits the files as they are, with uncommitted and untracked ones and without ignored ones.
	Snapshot(ctx context.Context, request SnapshotRequest) (Snapshot, error)
	// Files lists what differs between two commits.
	Files(ctx context.Context, change Change) ([]run.FileChange, error)
	// Patch writes the difference as git apply takes it. Without binary, it only names the binary files that differ.
	Patch(ctx context.Context, change Change, binary bool, out io.Writer) error
	// ReadFile returns a file's content in a commit.
	ReadFile(ctx context.Context, commit, path string) (string, error)
	// Merge makes a change on top of a commit, and touches no file. It returns a new commit, or the files that conflict.
	Merge(ctx context.Context, onto string, change Change) (commit string, conflicts []string, err error)
	// Apply makes a change to the files by a three-way merge: all of it, or nothing if a file conflicts.
	// Once it has begun to write, it finishes even if ctx ends or awf is killed.
	// With refs, which ends in a slash, it keeps the two snapshots of its result under that prefix.
	Apply(ctx context.Context, change Change, refs string) (Applied, error)
	// Commit commits a change that the files already hold, as the user and with their hooks. All else that is staged or
	// unstaged stays so. It commits nothing if the change cannot be made to HEAD or to the index without a conflict.
	Commit(ctx context.Context, change Change, message string) (Committed, error)
	// IsInHistory reports whether a commit is HEAD or one of its ancestors.
	IsInHistory(ctx context.Context, commit string) (bool, error)
	// Refs returns the commit of each ref whose name starts with prefix, which ends in a slash.
	Refs(ctx context.Context, prefix string) (map[string]string, error)
	// SetRef makes a ref point at a commit.
	SetRef(ctx context.Context, ref, commit string) error
	// DeleteRefs removes refs by their full names.
	DeleteRefs(ctx context.Context, refs []string) error
}

// Change is the difference that leads from one commit's files to another's.
type Change struct{ From, To string }

// Reversed returns the change that takes c back.
func (c Change) Reversed() Change { return Change{From: c.To, To: c.From} }

// SnapshotRequest says how to take a snapshot.
type SnapshotRequest struct {
	// Touching holds changes that are about to be made. The files that they edit or delete are taken whatever their size.
	Touching []Change
	// AnySize takes every new file whatever its size.
	AnySize bool
	// Refs is the prefix, ending in a slash, under which a ref keeps the commit. If it is empty, no ref does.
	Refs string
	// Since is an earlier snapshot with which this one will be compared. A file that only one of them would
	// leave out, as after a change to .gitignore, then does not look created or deleted.
	Since string
}

// Snapshot is a working tree at one moment. The parent of its commit is HEAD, if there is one.
type Snapshot struct {
	Commit string
	// Oversized names the new files that were left out for their size.
	Oversized []string
}

// Applied is the result of Repository.Apply.
type Applied struct {
	// Change leads from the files as they were to the files as they are. Its commits are equal if no file changed.
	Change
	// Conflicts names the files that kept the change from being made.
	Conflicts []string
}

// Committed is the result of Repository.Commit.
type Committed struct {
	// Commit is HEAD, which now holds the change to Files. Both are empty if the change is.
	Commit string
	Files  []run.FileChange
	// EarlierMessage is HEAD's message if the change had been committed already, so that no commit was made.
	EarlierMessage string
	// Conflicts names the files that kept the change from being committed.
	Conflicts []string
}
