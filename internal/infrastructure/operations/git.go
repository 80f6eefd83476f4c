package operations

import (
	"context"

	"awf/internal/domain"
)

// mergeBranch leaves the merge to the run, which knows the tree that the state works in and what it has merged before.
func (c call) mergeBranch(ctx context.Context) (domain.Values, error) {
	return c.MergeBranch(ctx, domain.Format(c.Inputs["branch"]))
}

// commitEdits leaves the commit to the run, which knows what its agents have changed.
func (c call) commitEdits(ctx context.Context) (domain.Values, error) {
	return c.CommitEdits(ctx, domain.Format(c.Inputs["message"]))
}
