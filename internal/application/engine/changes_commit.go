package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// commitPart marks that a git.commit has dealt with all the edits that agents had made in its tree until then.
// After is its commit, if it made one.
const commitPart = "committed"

// commitEdits is the operation git.commit, for the step at path.
func (f *frame) commitEdits(ctx context.Context, path run.Path, message string) (domain.Values, error) {
	var repo ports.Repository
	var err error
	if f.exec.engine.Git != nil {
		repo, err = f.exec.engine.Git.Find(ctx, f.dir)
	}
	if err != nil {
		return nil, err
	}
	if repo == nil {
		return nil, fmt.Errorf("%s is not in a git repository", f.dir)
	}
	edits, err := f.exec.uncommittedEdits(ctx, repo, path)
	if err != nil {
		return nil, err
	}
	made, err := repo.Commit(ctx, edits, message)
	if err != nil {
		return nil, err
	}
	if len(made.Conflicts) > 0 {
		return domain.Values{"conflicts": listOf(made.Conflicts)}, domain.Errorf(domain.Conflict,
			"nothing was committed, because the agents' edits build on your uncommitted ones in: %s. "+
				"Commit yours, with or without theirs, and resume the run", listNames(made.Conflicts))
	}
	mark := &run.Decision{Changes: &run.Changes{Root: repo.Root(), After: made.Commit, Isolated: f.treeLevel() > 0}}
	f.exec.recorder.decided(path.Part(commitPart), mark)

	subject, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(made.EarlierMessage, message)), "\n")
	return domain.Values{"committed": len(made.Files) > 0, "commit": made.Commit, "subject": subject, "files": listOfPaths(made.Files)}, nil
}

// uncommittedEdits returns what the run's agents have changed in the tree of the step at path since the last git.commit there,
// in all their attempts. It takes their edits out of the files as they are, so an edit that has been undone does not count.
func (exec *execution) uncommittedEdits(ctx context.Context, repo ports.Repository, path run.Path) (ports.Change, error) {
	stored, err := exec.engine.readEdits(exec.info.ID)
	if err != nil {
		return ports.Change{}, err
	}
	steps, err := stored.uncommittedSteps(ctx, repo, path)
	if err != nil {
		return ports.Change{}, err
	}
	request := ports.SnapshotRequest{Refs: run.SnapshotRefs(exec.info.ID)}
	for _, change := range slices.Backward(joinOverlapping(steps)) {
		request.Touching = append(request.Touching, change.Reversed())
	}
	now, err := repo.Snapshot(ctx, request)
	if err != nil {
		return ports.Change{}, err
	}
	without := now.Commit
	for _, reversal := range request.Touching {
		var conflicts []string
		without, conflicts, err = repo.Merge(ctx, without, reversal)
		if err != nil {
			return ports.Change{}, err
		}
		if len(conflicts) > 0 {
			return ports.Change{}, domain.Errorf(domain.Conflict,
				"the agents' edits cannot be told from later ones in: %s. Commit them by hand", listNames(conflicts))
		}
	}
	return ports.Change{From: without, To: now.Commit}, repo.SetRef(ctx, run.SnapshotRefs(exec.info.ID)+without, without)
}
