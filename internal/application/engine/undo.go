package engine

import (
	"context"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// undoPrefix starts the name of an undo, which the start of its commit ends. Its ref has the same name, with the whole commit.
const (
	undoPrefix     = "undo-"
	undoNameLength = len(undoPrefix) + 10
)

// Undone is what an undo did to the files.
type Undone struct {
	// Files is empty if there was nothing to take back.
	Files []run.FileChange
	// Arguments are those of the awf undo that takes this one back.
	Arguments string
}

// Undo takes back the edits of the steps that step names, or an earlier undo by its name, and keeps all other edits.
// If that cannot be done whole, it changes nothing. id is the run's full id.
func (e *Engine) Undo(ctx context.Context, id, step string) (*Undone, error) {
	stored, err := e.readEdits(id)
	if err != nil {
		return nil, err
	}
	if stored.summary.Status == run.Running {
		return nil, domain.Errorf(domain.Busy, "run %s is still running; wait for it or cancel it first", run.ShortID(id))
	}
	steps, err := stored.choose(step)
	if err != nil && strings.HasPrefix(step, undoPrefix) {
		return stored.undoUndo(ctx, step)
	}
	if err != nil {
		return nil, err
	}
	if err := stored.checkSeparable(steps); err != nil {
		return nil, err
	}
	repo, err := stored.repositoryOf(ctx, steps)
	if err != nil {
		return nil, err
	}
	return stored.takeBack(ctx, repo, joinOverlapping(steps))
}

func (s *storedEdits) takeBack(ctx context.Context, repo ports.Repository, changes []ports.Change) (*Undone, error) {
	undone, err := takeBack(ctx, repo, s.summary.ID, changes)
	if err == nil {
		undone.Files = redactFiles(s.engine.EnvironmentSecrets(), undone.Files)
	}
	return undone, err
}

// checkSeparable refuses steps whose snapshots may hold the edits of others.
func (s *storedEdits) checkSeparable(steps []*stepEdits) error {
	for _, step := range steps {
		if !step.reachedUser() {
			return errNotMerged(step)
		}
		if !step.described {
			return domain.Errorf(domain.BadUsage, "%s was interrupted before its second snapshot, so its edits cannot be told from later ones\n"+
				"Resume the run first, or go back with: awf resume %s --from %s --restore",
				step.path, run.ShortID(s.summary.ID), step.path.Visit().ShellWord())
		}
		if others := overlapsBeyond(step, steps); len(others) > 0 {
			return domain.Errorf(domain.BadUsage, "nothing was changed: %s", describeOverlap(step.path, others))
		}
	}
	return s.checkOtherRuns(steps)
}

// checkOtherRuns refuses steps during which an agent of another run of the project changed the same tree.
func (s *storedEdits) checkOtherRuns(steps []*stepEdits) error {
	for other, err := range s.engine.Journal.Runs(run.Filter{Project: s.summary.Project}) {
		if err != nil || other.ID == s.summary.ID || other.Updated.Before(s.summary.Started) || other.Started.After(s.summary.Updated) {
			continue
		}
		events, err := s.engine.Journal.Read(other.ID)
		if err != nil {
			return err
		}
		for _, theirs := range collectEdits(events) {
			if i := slices.IndexFunc(steps, theirs.overlaps); i >= 0 {
				name := theirs.path + run.Path(" of run "+run.ShortID(other.ID))
				return domain.Errorf(domain.BadUsage, "nothing was changed: %s", describeOverlap(steps[i].path, []run.Path{name}))
			}
		}
	}
	return nil
}

// overlaps reports whether both steps changed files in one tree at one time.
func (s *stepEdits) overlaps(other *stepEdits) bool {
	bothChanged := len(s.Files) > 0 && len(other.Files) > 0
	return bothChanged && s.Root == other.Root && slices.ContainsFunc(s.periods, func(mine period) bool {
		return slices.ContainsFunc(other.periods, func(theirs period) bool { return mine.from.Before(theirs.to) && theirs.from.Before(mine.to) })
	})
}

// undoUndo takes back the undo with this name, in whichever of the run's trees it was made.
func (s *storedEdits) undoUndo(ctx context.Context, name string) (*Undone, error) {
	seen := map[string]bool{}
	for _, step := range s.steps {
		if seen[step.Root] || len(name) < undoNameLength {
			continue
		}
		seen[step.Root] = true
		repo, err := s.repositoryOf(ctx, []*stepEdits{step})
		if err != nil {
			return nil, err
		}
		refs, err := repo.Refs(ctx, run.SnapshotRefs(s.summary.ID))
		if err != nil {
			return nil, err
		}
		for ref, commit := range refs {
			if strings.HasPrefix(ref, run.SnapshotRefs(s.summary.ID)+name) {
				return s.takeBack(ctx, repo, []ports.Change{{From: commit + "^", To: commit}})
			}
		}
	}
	return nil, domain.Errorf(domain.NotFound, "run %s has no step or undo %q", run.ShortID(s.summary.ID), name)
}

// takeBack reverses changes in a tree, the last one first: all of them, or none.
func takeBack(ctx context.Context, repo ports.Repository, runID string, changes []ports.Change) (*Undone, error) {
	reversal := changes[0].Reversed()
	if len(changes) > 1 {
		var request ports.SnapshotRequest
		for _, change := range changes {
			request.Touching = append(request.Touching, change.Reversed())
		}
		now, err := repo.Snapshot(ctx, request)
		if err != nil {
			return nil, err
		}
		reversal = ports.Change{From: now.Commit, To: now.Commit}
		for _, change := range slices.Backward(changes) {
			merged, conflicts, err := repo.Merge(ctx, reversal.To, change.Reversed())
			if err != nil || len(conflicts) > 0 {
				return nil, undoFailure(conflicts, err)
			}
			reversal.To = merged
		}
	}
	applied, err := repo.Apply(ctx, reversal, run.SnapshotRefs(runID)+undoPrefix)
	if err != nil || len(applied.Conflicts) > 0 {
		return nil, undoFailure(applied.Conflicts, err)
	}
	files, err := repo.Files(context.WithoutCancel(ctx), applied.Change)
	return &Undone{Files: files, Arguments: run.ShortID(runID) + " " + (undoPrefix + applied.To)[:undoNameLength]}, err
}

func undoFailure(conflicts []string, err error) error {
	if err != nil {
		return err
	}
	return domain.Errorf(domain.ExecutionFailed, "nothing was changed, because later edits conflict in: %s", listNames(conflicts))
}
