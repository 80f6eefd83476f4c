package ports

import (
	"context"

	"awf/internal/domain/run"
)

// WorktreeStore keeps the git worktrees of all runs, outside their projects.
type WorktreeStore interface {
	// Check says why a run that works in dir can have no worktrees, or returns nil.
	Check(ctx context.Context, dir string) error
	// Open returns the worktrees of a run that works in dir. It first finishes a merge that a killed process had begun.
	Open(ctx context.Context, runID, dir string) (Worktrees, error)
	// Remove removes a run's worktrees, once their unmerged work is on branches. It changes none of the user's files.
	Remove(ctx context.Context, runID string) error
	// Origin returns the directory with which a run's worktrees were opened, or "" if it has none now. It starts no process.
	Origin(runID string) string
}

// Worktrees holds one run's worktrees, and the pieces of work that are done in them.
// It is safe for concurrent use, as long as each worktree has one user at a time.
type Worktrees interface {
	// Root returns the top of the user's working tree, and the way from there to the run's directory.
	Root() (root, subdirectory string)
	// Repository returns the user's working tree.
	Repository() Repository
	// Dir returns where the worktree with this name is, or will be.
	Dir(tree string) string
	// Snapshot commits the files of the working tree at root, whatever their size, for work to start from.
	Snapshot(ctx context.Context, root string) (Snapshot, error)
	// NewBranch returns a branch name that starts with the label and that no other work of the run has.
	NewBranch(label string) string
	// Checkout makes the work's worktree hold the work as it was last left, or else its base.
	// What the worktree held before is committed first. If the worktree now has just the files of the work's base,
	// snapshot is that commit. Otherwise it is empty.
	Checkout(ctx context.Context, work run.Worktree, setup WorktreeSetup) (snapshot string, err error)
	// HasWork reports whether Checkout would find the work as it was last left: in its worktree, or in a commit.
	HasWork(work run.Worktree) bool
	// Commit commits all that is in the work's worktree and not ignored, and returns what the work has changed.
	// The change's commits are equal if that is nothing.
	// The work's branch is made only by Keep. Beside an error, the change holds what could be committed.
	Commit(ctx context.Context, work run.Worktree) (Change, error)
	// Keep puts committed work on its branch, and returns the branch's name.
	Keep(ctx context.Context, work run.Worktree) (string, error)
	// Merge brings committed work into the working tree at root, or returns the files that conflict.
	// Work arrives once, however often it is merged.
	Merge(ctx context.Context, work run.Worktree, root string) (conflicts []string, err error)
	// IsMerged reports whether the work with this branch name has been merged.
	IsMerged(branch string) bool
	// MergeBranch is like Merge, for any branch, but also brings back what was merged and then taken out of the files.
	// It also returns what the branch changes.
	MergeBranch(ctx context.Context, branch, root string) (change Change, conflicts []string, err error)
	// Close commits what is in the worktrees, removes all but those for which keep is true,
	// and returns the run's branches that have not been merged.
	Close(ctx context.Context, keep func(tree string) bool) (branches []string, err error)
}

// WorktreeSetup prepares a new worktree. The zero value does nothing.
type WorktreeSetup struct {
	// Digest stands for the command. A worktree that was prepared under the same digest is not prepared again.
	Digest string
	Run    func() error
}
