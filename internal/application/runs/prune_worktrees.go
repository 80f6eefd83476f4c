package runs

import (
	"context"
	"fmt"

	"awf/internal/domain/run"
)

// removeWorktrees removes the worktrees of deleted runs. What those hold and is not merged goes to a branch first.
// It returns the runs that have none left, and an error for each of the others.
func (s *Service) removeWorktrees(ctx context.Context, deleted []run.Summary) (cleared []run.Summary, failures []error) {
	for _, summary := range deleted {
		if err := s.removeWorktreesOf(ctx, summary.ID); err != nil {
			failures = append(failures, fmt.Errorf("the worktrees of run %s stay: %w", run.ShortID(summary.ID), err))
		} else {
			cleared = append(cleared, summary)
		}
	}
	return cleared, failures
}

func (s *Service) removeWorktreesOf(ctx context.Context, id string) error {
	if s.Worktrees == nil || s.Worktrees.Origin(id) == "" {
		return nil
	}
	worktrees, err := s.Worktrees.Open(ctx, id, s.Worktrees.Origin(id))
	if err == nil {
		_, err = worktrees.Close(ctx, func(string) bool { return false })
	}
	return err
}
