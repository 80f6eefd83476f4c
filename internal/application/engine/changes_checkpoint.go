package engine

import (
	"context"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Commands have no snapshots of their own. So that --restore can take their edits back too, awf takes a snapshot where
// none of an agent step comes before or after them.

// checkpointPart holds a snapshot of the user's tree from the start of a resume, from before an agent's pre hook,
// or from after isolated work.
const checkpointPart = "checkpoint"

// checkpoint records the files of the repository around dir, if there is one.
func (exec *execution) checkpoint(ctx context.Context, path run.Path, dir string) {
	if exec.engine.Git == nil || exec.info.Worktree || exec.info.Chat || ctx.Err() != nil {
		return
	}
	repo, _ := exec.engine.Git.Find(ctx, dir) // An agent step reports why there is none.
	if repo == nil {
		return
	}
	exec.tracked.Store(repo.Root(), repo)
	exec.recordTree(ctx, path.Part(checkpointPart), repo)
}

// checkpointOnce is checkpoint for a visit in the user's tree, unless an earlier execution has taken it.
func (v *visit) checkpointOnce(ctx context.Context) {
	if v.frame.treeLevel() == 0 && v.exec.history.Decision(v.path.Part(checkpointPart)) == nil {
		v.exec.checkpoint(ctx, v.path, v.frame.dir)
	}
}

// checkpointResume is checkpoint for the start of an execution, if an earlier one has taken snapshots.
func (exec *execution) checkpointResume(ctx context.Context) {
	for _, record := range exec.history.Records() {
		if record.Decision != nil && record.Decision.Changes != nil {
			exec.checkpoint(ctx, runPath, exec.workflow.Source.Dir)
			return
		}
	}
}

// snapshotAtEnd records the trees in which agents worked as an execution leaves them, so that --restore can tell
// the edits of the run's last steps from those that the user makes afterwards.
func (exec *execution) snapshotAtEnd(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTimeout)
	defer cancel()
	for _, tracked := range exec.tracked.Range {
		exec.recordTree(ctx, runPath.Part(snapshotPart), tracked.(ports.Repository))
	}
}

func (exec *execution) recordTree(ctx context.Context, path run.Path, repo ports.Repository) {
	snapshot, err := repo.Snapshot(ctx, ports.SnapshotRequest{Refs: run.SnapshotRefs(exec.info.ID)})
	if err == nil {
		changes := &run.Changes{Root: repo.Root(), Latest: snapshot.Commit, After: snapshot.Commit}
		exec.recorder.decided(path, &run.Decision{Changes: changes})
	} else if ctx.Err() == nil {
		exec.recorder.warn(runPath, "no snapshot of %s for --restore: %v", repo.Root(), err)
	}
}
