package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"awf/internal/ports"
)

// Commit implements ports.Repository.
func (r *Repository) Commit(ctx context.Context, change ports.Change, message string) (ports.Committed, error) {
	r.client.committing.Lock()
	defer r.client.committing.Unlock()
	// git commit would conclude such an operation, and with a tree that lacks its changes.
	for _, marker := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		if _, err := os.Stat(filepath.Join(r.gitDir, marker)); err == nil {
			return ports.Committed{}, errors.New("a merge, cherry-pick or revert is in progress; finish it first")
		}
	}
	head, err := r.headOrEmpty(ctx)
	if err != nil {
		return ports.Committed{}, err
	}
	planned, conflicts, err := r.Merge(ctx, head, change)
	if err != nil || len(conflicts) > 0 {
		return ports.Committed{Conflicts: conflicts}, err
	}
	_, conflicts, err = r.mergeIntoIndex(ctx, change)
	if err != nil || len(conflicts) > 0 {
		return ports.Committed{Conflicts: conflicts}, err
	}
	files, err := r.Files(ctx, ports.Change{From: head, To: planned})
	if err != nil {
		return ports.Committed{}, err
	}
	if len(files) == 0 {
		return r.findCommitted(ctx, change, head)
	}
	if err := r.commitAsUser(ctx, planned, message); err != nil {
		return ports.Committed{}, err
	}
	ctx = context.WithoutCancel(ctx)
	made, err := r.headOrEmpty(ctx)
	if err != nil {
		return ports.Committed{}, err
	}
	// The second change is what a hook, such as a formatter, has added to the commit.
	if err := errors.Join(r.stage(ctx, change), r.stage(ctx, ports.Change{From: planned, To: made})); err != nil {
		return ports.Committed{}, fmt.Errorf("made the commit %s, but could not bring the index up to date: %w", made, err)
	}
	return ports.Committed{Commit: made, Files: files}, nil
}

// findCommitted deals with a change that adds nothing to HEAD: it is empty, or has been committed already.
func (r *Repository) findCommitted(ctx context.Context, change ports.Change, head string) (ports.Committed, error) {
	files, err := r.Files(ctx, change)
	if err != nil || len(files) == 0 {
		return ports.Committed{}, err
	}
	message, err := r.git(ctx, "log", "-1", "--no-show-signature", "--format=%B", head, "--")
	if err != nil {
		return ports.Committed{}, err
	}
	// If awf was killed right after its commit, the index still lacks the change.
	return ports.Committed{Commit: head, Files: files, EarlierMessage: message}, r.stage(ctx, change)
}

// IsInHistory implements ports.Repository.
func (r *Repository) IsInHistory(ctx context.Context, commit string) (bool, error) {
	_, err := r.git(ctx, "merge-base", "--is-ancestor", commit, "HEAD")
	if isGitFailure(err) { // It also fails on a commit that git has collected.
		return false, nil
	}
	return err == nil, err
}

// headOrEmpty returns HEAD's commit. On a branch without one, it returns a new commit with no files.
func (r *Repository) headOrEmpty(ctx context.Context) (string, error) {
	head, err := r.git(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	if !isGitFailure(err) {
		return head, err
	}
	tree, err := r.git(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return r.commit(ctx, tree, "", "empty")
}

// commitAsUser commits the files of planned through a copy of the index, as git commit --only does.
func (r *Repository) commitAsUser(ctx context.Context, planned, message string) error {
	return r.withIndexCopy(func(index string) error {
		if _, err := r.output(ctx, command{index: index, args: []string{"read-tree", "--reset", "-i", planned}}); err != nil {
			return err
		}
		args := []string{"commit", "--quiet", "--cleanup=whitespace", "--file=-"}
		_, err := r.output(ctx, command{index: index, args: args, stdin: message, asUser: true})
		return err
	})
}

// mergeIntoIndex returns the change that leads from the index to the index with change made. It leaves the index alone.
func (r *Repository) mergeIntoIndex(ctx context.Context, change ports.Change) (merged ports.Change, conflicts []string, err error) {
	var tree string
	err = r.withIndexCopy(func(index string) error {
		tree, err = r.output(ctx, command{index: index, args: []string{"write-tree", "--missing-ok"}})
		return err
	})
	if err == nil {
		merged.From, err = r.commit(ctx, tree, "", "index")
	}
	if err == nil {
		merged.To, conflicts, err = r.Merge(ctx, merged.From, change)
	}
	return merged, conflicts, err
}

// stage makes a change in the user's index, and keeps what they have staged.
func (r *Repository) stage(ctx context.Context, change ports.Change) error {
	merged, conflicts, err := r.mergeIntoIndex(ctx, change)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return fmt.Errorf("staged edits conflict in %s", conflicts[0])
	}
	_, err = r.git(ctx, "read-tree", "-m", "-i", merged.From, merged.To)
	return err
}
