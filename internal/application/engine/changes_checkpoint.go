package engine

import (
	"context"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Commands have no snapshots of their own. So that --restore can take their edits back too, awf takes extra snapshots
// of the user's tree, called checkpoints, where those of the agent steps do not enclose the commands.

const (
	// checkpointPart holds a snapshot of the user's tree from the start of a resume, from before an agent's pre hook,
	// or from after isolated work.
	checkpointPart = "checkpoint"
	// leftPart holds a snapshot of the user's tree from just before isolated work.
	// While that work runs, only its merges count as the run's edits in the user's tree.
	leftPart = "left"
)

// checkpoint records at path the files of the repository around dir, if there is one.
func (exec *execution) checkpoint(ctx context.Context, path run.Path, dir string) {
	if repo := exec.findUserTree(ctx, dir); repo != nil {
		exec.tracked.Store(repo.Root(), repo)
		exec.recordTree(ctx, path, repo)
	}
}

// findUserTree returns nil where --restore has nothing to put back.
func (exec *execution) findUserTree(ctx context.Context, dir string) ports.Repository {
	if exec.engine.Git == nil || exec.info.Worktree || exec.info.Chat || ctx.Err() != nil {
		return nil
	}
	repo, _ := exec.engine.Git.Find(ctx, dir) // An agent step reports why there is none.
	return repo
}

// needsCheckpoint reports whether the visit is in the user's tree, and no earlier execution has taken its checkpoint.
func (v *visit) needsCheckpoint() bool {
	return v.frame.treeLevel() == 0 && v.exec.history.Decision(v.path.Part(checkpointPart)) == nil
}

func (v *visit) checkpoint(ctx context.Context) {
	if v.needsCheckpoint() {
		v.exec.checkpoint(ctx, v.path.Part(checkpointPart), v.frame.dir)
	}
}

// leaveUserTree takes the snapshot before isolated work. It takes none beside a parallel branch, which may still edit the user's tree.
func (v *visit) leaveUserTree(ctx context.Context) {
	if ctx.Err() != nil || v.frame.concurrent || !v.needsCheckpoint() {
		return
	}
	for _, tracked := range v.exec.tracked.Range {
		v.exec.recordTree(ctx, v.path.Part(leftPart), tracked.(ports.Repository))
	}
}

// checkpointResume is checkpoint for the start of an execution, if an earlier one has taken snapshots.
func (exec *execution) checkpointResume(ctx context.Context) {
	for _, record := range exec.history.Records() {
		if record.Decision != nil && record.Decision.Changes != nil {
			exec.checkpoint(ctx, runPath.Part(checkpointPart), exec.workflow.Source.Dir)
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
