package runs

import (
	"context"
	"fmt"

	"awf/internal/domain/run"
)

// removeWorktrees removes the worktrees of deleted runs. What those hold and is not merged goes to a branch first.
// It returns the runs that have none left, and an error for each of the others.
func (s *Service) removeWorktrees(ctx context.Context, deleted []run.Summary) (cleared []run.Summary, failures []error) {
	if s.Worktrees == nil {
		return deleted, nil
	}
	for _, summary := range deleted {
		if err := s.Worktrees.Remove(ctx, summary.ID); err != nil {
			failures = append(failures, fmt.Errorf("the worktrees of run %s stay: %w", run.ShortID(summary.ID), err))
		} else {
			cleared = append(cleared, summary)
		}
	}
	return cleared, failures
}
