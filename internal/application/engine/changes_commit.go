package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// commitPart marks that a git.commit has dealt with all the edits that agents had made in its tree until then.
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
	edits, err := f.exec.uncommittedEdits(ctx, repo, f.treeLevel() > 0)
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
	mark := &run.Decision{Changes: &run.Changes{Root: repo.Root()}}
	f.exec.recorder.decided(path.Part(commitPart), mark)

	subject, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(made.EarlierMessage, message)), "\n")
	return domain.Values{"committed": len(made.Files) > 0, "commit": made.Commit, "subject": subject, "files": listOfPaths(made.Files)}, nil
}

// uncommittedEdits returns what the run's agents have changed in a tree since the run's last git.commit there, in all
// their attempts. It takes their edits out of the files as they are, so an edit that has been undone does not count.
func (exec *execution) uncommittedEdits(ctx context.Context, repo ports.Repository, inWorktree bool) (ports.Change, error) {
	stored, err := exec.engine.readEdits(exec.info.ID)
	if err != nil {
		return ports.Change{}, err
	}
	since := stored.lastCommitTime(repo.Root())
	if step := stored.findUntrackedStep(repo.Root(), since); step != "" {
		return ports.Change{}, fmt.Errorf("the edits of %s are unknown, as it has no snapshots", step)
	}
	steps := slices.DeleteFunc(stored.steps, func(step *stepEdits) bool {
		isInTree := step.Root == repo.Root()
		if step.isWork {
			isInTree = step.merged && !inWorktree
		}
		isUncommitted := step.After != "" && step.ended.After(since)
		isCoveredByWork := step.work != nil
		return !isInTree || !isUncommitted || isCoveredByWork
	})
	now, err := repo.Snapshot(ctx, ports.SnapshotRequest{Refs: run.SnapshotRefs(exec.info.ID)})
	if err != nil {
		return ports.Change{}, err
	}
	without := now.Commit
	for _, change := range slices.Backward(joinOverlapping(steps)) {
		var conflicts []string
		without, conflicts, err = repo.Merge(ctx, without, change.Reversed())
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

// lastCommitTime returns when the run last committed in the tree at root, or the zero time.
func (s *storedEdits) lastCommitTime(root string) time.Time {
	for _, event := range slices.Backward(s.events) {
		if event.Decision != nil && event.Path.Last().Part == commitPart && event.Decision.Changes.Root == root {
			return event.Time
		}
	}
	return time.Time{}
}

// findUntrackedStep returns an agent step that has succeeded in the tree at root since a time, and has no snapshots.
func (s *storedEdits) findUntrackedStep(root string, since time.Time) run.Path {
	isAgentInTree := map[run.Path]bool{}
	for _, event := range s.events {
		switch {
		case event.Step != nil && event.Step.Type == workflow.AgentType:
			isAgentInTree[event.Path] = domain.IsWithin(s.engine.Git.RealDir(event.Step.Dir), root)
		case event.Kind == run.StepFinished && isAgentInTree[event.Path] && event.Time.After(since):
			if event.Result.Status == run.Completed && event.Result.Changes == nil {
				return event.Path
			}
		}
	}
	return ""
}
