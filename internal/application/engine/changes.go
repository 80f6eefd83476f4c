package engine

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"awf/internal/domain/run"
	"awf/internal/ports"
	"awf/internal/text/display"
)

const (
	// snapshotPart holds an agent step's snapshots so far. As a part of the run, it holds the last snapshot of an execution.
	snapshotPart = "snapshot"
	// closingTimeout limits a snapshot that is taken although the step or the run has been cancelled.
	closingTimeout = time.Minute
	// maxNamed is how many files or steps a message names.
	maxNamed = 10
)

// changeTracker takes the snapshots around one attempt at an agent state.
// The step may stop and go on, at a review or across a resume. What others edit in between does not count as the step's.
type changeTracker struct {
	exec    *execution
	repo    ports.Repository
	path    run.Path
	changes run.Changes
	// user stands for the step in the tree while it is at work, and is nil while it is stopped.
	user      *treeUser
	oversized []string
	// checkedOut is the commit of a worktree in which nothing has run yet. It serves as the first snapshot, which saves a scan.
	checkedOut string
	// shown holds the edits that the latest review of this execution showed.
	shown *run.Changes
}

// trackChanges adds snapshots around an agent's job. A failure of git costs the step its diff, and not its work.
func (v *visit) trackChanges(work job, err error) (job, error) {
	if err != nil || v.exec.engine.Git == nil || v.exec.info.Chat {
		return work, err
	}
	do := work.do
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		tracker, err := v.startTracker(ctx, path, work.dir)
		if err != nil && ctx.Err() == nil {
			v.exec.warnUntracked(path, err)
		}
		v.tracker = tracker
		result, err := do(ctx, path)
		if tracker == nil {
			return result, err
		}
		if result == nil {
			result = &run.Result{}
		}
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTimeout)
		defer cancel()
		changes, failure := tracker.finish(closing)
		if failure != nil {
			v.exec.warnUntracked(path, failure)
		}
		result.Changes = changes
		return result, err
	}
	return work, nil
}

func (exec *execution) warnUntracked(path run.Path, reason error) {
	exec.recorder.warn(path, "the edits of %s cannot be shown or undone: %v", path, reason)
}

// startTracker returns nil outside a repository. An attempt that an earlier execution began keeps its first snapshot.
func (v *visit) startTracker(ctx context.Context, path run.Path, dir string) (*changeTracker, error) {
	repo, err := v.exec.engine.Git.Find(ctx, dir)
	if repo == nil {
		return nil, err
	}
	t := &changeTracker{exec: v.exec, repo: repo, path: path}
	if earlier := v.exec.history.Decision(path.Part(snapshotPart)); earlier != nil && earlier.Changes != nil {
		t.changes = *earlier.Changes
	}
	t.changes.Root = repo.Root()
	t.changes.Isolated = v.frame.treeLevel() > 0 && repo.Root() == v.frame.trees[len(v.frame.trees)-1]
	comesFirst := path == v.frame.firstVisit && len(v.state.Pre) == 0 && !v.state.Approve.IsSet()
	if comesFirst && t.changes.Isolated && t.changes.Latest == "" {
		t.checkedOut = v.frame.firstSnapshot
	}
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	if !t.changes.Isolated {
		v.exec.tracked.Store(repo.Root(), repo)
	}
	return t, nil
}

// start begins or goes on with the step's work.
func (t *changeTracker) start(ctx context.Context) error {
	t.user = t.exec.engine.treeUsers.enter(t.path, t.repo.Root())
	if t.changes.Before != "" && t.changes.After == "" {
		return nil // awf was killed while the step was at work, so all edits since count as the step's.
	}
	stopped := t.changes.Latest
	err := t.snapshot(ctx)
	if err == nil && stopped != "" {
		err = t.leaveOut(ctx, ports.Change{From: stopped, To: t.changes.Latest})
	}
	if err != nil {
		t.leave()
		return err
	}
	if stopped == "" {
		t.changes.Before = t.changes.Latest
	}
	t.changes.After = ""
	t.record()
	return nil
}

// leaveOut adds the edits of others to Before, so that the step's diff does not show them.
// Edits to the step's own lines cannot be taken apart from the step's, and stay in its diff.
func (t *changeTracker) leaveOut(ctx context.Context, edits ports.Change) error {
	before, conflicts, err := t.repo.Merge(ctx, t.changes.Before, edits)
	if err != nil || len(conflicts) > 0 {
		return err
	}
	t.changes.Before = before
	return t.repo.SetRef(ctx, run.SnapshotRefs(t.exec.info.ID)+before, before)
}

// stop takes the snapshot after the step's work so far. It does nothing if the step is stopped already.
func (t *changeTracker) stop(ctx context.Context) error {
	if t.user == nil {
		return nil
	}
	err := t.snapshot(ctx)
	t.leave()
	if err != nil {
		return err
	}
	t.changes.After = t.changes.Latest
	t.record()
	return nil
}

func (t *changeTracker) leave() {
	overlaps := slices.Concat(t.changes.Overlaps, t.exec.engine.treeUsers.leave(t.user))
	slices.Sort(overlaps)
	t.changes.Overlaps = slices.Compact(overlaps)
	t.user = nil
}

func (t *changeTracker) snapshot(ctx context.Context) error {
	if t.checkedOut != "" {
		t.changes.Latest = t.checkedOut
		t.checkedOut = ""
		return nil
	}
	snapshot, err := t.repo.Snapshot(ctx, ports.SnapshotRequest{Refs: run.SnapshotRefs(t.exec.info.ID), Since: t.changes.Latest})
	if err == nil {
		t.changes.Latest, t.oversized = snapshot.Commit, snapshot.Oversized
	}
	return err
}

func (t *changeTracker) record() {
	changes := t.changes
	t.exec.recorder.decided(t.path.Part(snapshotPart), &run.Decision{Changes: &changes})
}

// finish stops the step, and returns its edits.
func (t *changeTracker) finish(ctx context.Context) (*run.Changes, error) {
	if err := t.stop(ctx); err != nil {
		return nil, err
	}
	t.warnOfOversized()
	changes := t.changes
	if err := t.exec.describeChanges(ctx, t.repo, &changes); err != nil {
		return nil, err
	}
	if len(changes.Files) > 0 && len(changes.Overlaps) > 0 {
		t.exec.recorder.warn(t.path, "%s", describeOverlap(t.path, changes.Overlaps))
	}
	return &changes, nil
}

// warnOfOversized names each file once in an execution.
func (t *changeTracker) warnOfOversized() {
	unnamed := slices.DeleteFunc(t.oversized, func(file string) bool {
		_, named := t.exec.namedOversized.LoadOrStore(file, true)
		return named
	})
	if len(unnamed) > 0 {
		t.exec.recorder.warn(t.path, "too large for a snapshot, so in no diff, undo or commit: %s", listNames(unnamed))
	}
}

// describeChanges fills in the files and the patch that lie between Before and After.
func (exec *execution) describeChanges(ctx context.Context, repo ports.Repository, changes *run.Changes) (err error) {
	changes.Files, err = repo.Files(ctx, changeOf(changes))
	if err != nil || len(changes.Files) == 0 {
		return err
	}
	patch := capture{recorder: exec.recorder, secrets: exec.secrets, quota: &outputQuota{left: math.MaxInt64}}
	err = repo.Patch(ctx, changeOf(changes), false, &patch)
	changes.Diff = patch.close()
	return err
}

func changeOf(changes *run.Changes) ports.Change {
	return ports.Change{From: changes.Before, To: changes.After}
}

func describeOverlap(step run.Path, others []run.Path) string {
	return string(step) + " ran in the same tree and at the same time as " + listNames(others) +
		", so their edits cannot be told apart; isolate: worktree keeps them apart"
}

// listNames joins the first few names, and counts the others.
func listNames[Name ~string](names []Name) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNamed)] {
		shown = append(shown, string(name))
	}
	if len(names) > maxNamed {
		shown = append(shown, "and "+display.Count(len(names)-maxNamed, "other"))
	}
	return strings.Join(shown, ", ")
}
