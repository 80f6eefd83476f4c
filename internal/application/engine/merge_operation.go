package engine

import (
	"context"
	"errors"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// mergeBranch serves the operation git.merge.
func (f *frame) mergeBranch(ctx context.Context, branch string) (domain.Values, error) {
	if f.exec.engine.Worktrees == nil {
		return nil, errors.New("git is not available here")
	}
	store, err := f.exec.openWorktrees(ctx)
	if err != nil {
		return nil, err
	}
	root := f.treeRoot(store)
	change, conflicts, err := store.MergeBranch(context.WithoutCancel(ctx), branch, root)
	if err != nil {
		return nil, err
	}
	if len(conflicts) > 0 {
		return domain.Values{"conflicts": listOf(conflicts)}, conflictError(conflicts, branch)
	}
	files, err := store.Repository().Files(ctx, change)
	return domain.Values{"files": listOfPaths(files), "commit": change.To}, err
}

func listOf(names []string) []domain.Value {
	list := make([]domain.Value, len(names))
	for i, name := range names {
		list[i] = name
	}
	return list
}

func conflictError(files []string, branch string) *domain.Error {
	return domain.Errorf(domain.Conflict, "the changes conflict in %s; they are on the branch %s", strings.Join(files, ", "), branch)
}

func listOfPaths(files []run.FileChange) []domain.Value {
	list := make([]domain.Value, len(files))
	for i, file := range files {
		list[i] = file.Path
	}
	return list
}
