package engine

import (
	"context"
	"fmt"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// restoreFiles takes back what changed while the run was at work, from the first agent step that the resume runs again.
// Edits made while the run stood still are kept. It returns what to tell the user.
func (r *resumption) restoreFiles(ctx context.Context, events []run.Event) (string, error) {
	if r.exec.info.Worktree {
		return "", domain.Errorf(domain.BadUsage, "--restore cannot go back in a run with --worktree; start a new run")
	}
	stored := &storedEdits{engine: r.exec.engine, summary: r.exec.recorder.summary, events: events}
	stored.summary.Project = r.exec.project.Root()
	steps := slices.DeleteFunc(collectEdits(events), func(step *stepEdits) bool {
		return !slices.Contains(r.event.Rewind, step.record)
	})
	if len(steps) == 0 {
		return "", domain.Errorf(domain.BadUsage, "--restore has no snapshot to go back to: "+
			"awf takes them around agent steps in a git repository, and none of those runs again; name one with --from")
	}
	for _, step := range steps {
		step.moved = step.moved || r.event.Move != nil
		if step.Isolated && r.keepsWorktree(step) {
			return "", domain.Errorf(domain.BadUsage, "--restore cannot go back to the middle of isolated work, as %s is; "+
				"give --from the first state of that work", step.path)
		}
		if others := overlapsBeyond(step, steps); slices.ContainsFunc(others, r.staysFinished) {
			return "", domain.Errorf(domain.BadUsage, "nothing was changed: %s", describeOverlap(step.path, others))
		}
	}
	if err := stored.checkOtherRuns(steps); err != nil {
		return "", err
	}
	repo, err := stored.repositoryOf(ctx, steps)
	if err != nil {
		return "", err
	}
	if err := r.checkCommits(ctx, repo, events); err != nil {
		return "", err
	}
	now, err := repo.Snapshot(ctx, ports.SnapshotRequest{})
	if err != nil {
		return "", err
	}
	first := slices.MinFunc(steps, func(a, b *stepEdits) int { return a.started.Compare(b.started) })
	changes := changesSince(events, steps, r.event.Rewind, repo.Root(), now.Commit)
	undone, err := takeBack(ctx, repo, r.exec.info.ID, changes)
	if err != nil {
		return "", err
	}
	r.event.Restored = true
	if len(undone.Files) == 0 {
		return fmt.Sprintf("No file has to be put back to before %s.", first.path), nil
	}
	return fmt.Sprintf("Put the files back to before %s (%s). To undo that: awf undo %s",
		first.path, run.Stat(undone.Files), undone.Arguments), nil
}

// checkCommits refuses to go back past a git.commit whose commit is still on the branch.
// The next commit would lie on top of it, and so the branch would keep edits that the files no longer have.
func (r *resumption) checkCommits(ctx context.Context, repo ports.Repository, events []run.Event) error {
	for _, event := range events {
		if event.Kind != run.StepFinished {
			continue
		}
		commit, _ := event.Result.Response["commit"].(string)
		if commit == "" || !slices.Contains(r.event.Rewind, event.Path.Part(commitPart)) {
			continue
		}
		isOnBranch, err := repo.IsInHistory(ctx, commit)
		if err != nil {
			return err
		}
		if isOnBranch {
			return domain.Errorf(domain.BadUsage, "nothing was changed: %s has committed the edits, and --restore takes back no commit\n"+
				"First take that commit and all later ones off your branch, which leaves the files as they are: git reset %.12s^", event.Path, commit)
		}
	}
	return nil
}

// keepsWorktree reports whether the resume goes on with the isolated work of a step, and does not start it anew.
func (r *resumption) keepsWorktree(step *stepEdits) bool {
	if step.isWork {
		return r.exec.history.Decision(step.path.Part(outerTreePart)) != nil
	}
	for path, record := range r.exec.history.Records() {
		isWorktree := record.Decision != nil && path.Last().Part == outerTreePart
		inIteration := path.Frame().IsIteration() && path.Frame().Holds(step.path)
		if isWorktree && step.work == nil && (path.Owner().Holds(step.path) || inIteration) {
			return true
		}
	}
	return false
}

func (r *resumption) staysFinished(step run.Path) bool { return r.exec.history.Result(step) != nil }
