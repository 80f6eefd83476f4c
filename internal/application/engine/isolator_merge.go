package engine

import (
	"context"
	"errors"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// finish merges finished work, or keeps it on its branch, as a step of the run.
func (i *isolator) finish(ctx context.Context, f *frame, path run.Path, work run.Worktree, succeeded bool) (*run.Result, error) {
	exec := f.exec
	merges := succeeded && !i.state.Isolation.KeepApart
	hasOneWinner := merges && i.strategy() == workflow.AnySucceed
	if hasOneWinner {
		i.winnerMu.Lock()
		defer i.winnerMu.Unlock()
		if winner := i.findWinner(); winner != "" && winner != work.Branch {
			if result := i.keep(ctx, work, false); !result.Succeeded() {
				exec.recorder.warn(path, "%s: %v", path.Owner(), result.Error)
			}
			return nil, errOutcomeDecided
		}
	}
	name := i.state.Name + " commit"
	if merges {
		name = i.state.Name + " merge"
	}
	do := func(ctx context.Context, _ run.Path) (*run.Result, error) {
		var result *run.Result
		if merges {
			result = i.merge(ctx, work)
		} else {
			result = i.keep(ctx, work, succeeded)
		}
		if !result.Succeeded() {
			exec.recorder.warn(path.Owner(), "%s: %v", path.Owner(), result.Error)
		}
		return result, nil
	}
	result, err := exec.effects.perform(ctx, path, f.stepInfo(name, workflow.HookType), nil,
		func() job { return job{detail: work.Branch, do: do} })
	if hasOneWinner && err == nil && result.Succeeded() {
		i.winner = work.Branch
	}
	return result, err
}

func (i *isolator) strategy() workflow.Strategy {
	switch action := i.state.Action.(type) {
	case *workflow.Parallel:
		return action.Strategy
	case *workflow.Loop:
		return action.Strategy
	}
	return workflow.AllSucceed
}

// findWinner asks git too, because awf may have been killed between a merge and its record. The caller holds winnerMu.
func (i *isolator) findWinner() string {
	pool := &i.outer.exec.worktrees
	for path, work := range pool.recorded {
		if i.path.Holds(path) && strings.HasPrefix(work.Tree, i.family+"-") && pool.store.IsMerged(work.Branch) {
			return work.Branch
		}
	}
	return i.winner
}

// merge brings the work into the outer tree. What cannot be merged is kept on its branch.
func (i *isolator) merge(ctx context.Context, work run.Worktree) *run.Result {
	store := i.outer.exec.worktrees.store
	change, err := store.Commit(ctx, work)
	var conflicts []string
	if err == nil {
		conflicts, err = store.Merge(ctx, work, i.outer.treeRoot(store))
	}
	result := i.describe(ctx, work, change, err, len(conflicts) > 0 || err != nil && change.From != change.To)
	if len(conflicts) > 0 && result.Succeeded() {
		result.Status = run.Failed
		result.Error = conflictError(conflicts, result.Branch)
	}
	return result
}

// keep puts the work on its branch. Work that has changed nothing gets a branch only if evenIfEmpty is set.
func (i *isolator) keep(ctx context.Context, work run.Worktree, evenIfEmpty bool) *run.Result {
	change, err := i.outer.exec.worktrees.store.Commit(ctx, work)
	return i.describe(ctx, work, change, err, change.From != change.To || evenIfEmpty && err == nil)
}

// describe returns the result of committed work, and first makes its branch if it needs one. failure may be nil.
func (i *isolator) describe(ctx context.Context, work run.Worktree, change ports.Change, failure error, needsBranch bool) *run.Result {
	exec := i.outer.exec
	store := exec.worktrees.store
	root, _ := store.Root()
	result := &run.Result{Status: run.Completed}
	var err error
	if needsBranch {
		result.Branch, err = store.Keep(ctx, work)
	}
	if err == nil && change.From != change.To {
		result.Changes = &run.Changes{Root: root, Before: change.From, After: change.To, Isolated: true}
		err = exec.describeChanges(ctx, store.Repository(), result.Changes)
	}
	if err := errors.Join(failure, err); err != nil {
		result.Status = run.Failed
		result.Error = domain.Classify(err, domain.ExecutionFailed)
	}
	return result
}
