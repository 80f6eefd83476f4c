package engine

import (
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// The edits of an isolated step reach the user's tree only with the merge of its whole work, which may hold the edits of
// other steps too. So stepEdits also stands for a piece of work that is merged, or kept on a branch.

// outerTreePart is the part of work that is isolated from the user's own tree, and not from another worktree.
const outerTreePart = treePart + ".1"

// finishedWork returns the work that an event merges or keeps, and makes it the work of the steps that ran in it.
// It returns nil for any other event, and for work in a worktree of another level.
func finishedWork(event run.Event, steps []*stepEdits, level int) *stepEdits {
	part := event.Path.Last().Part
	merge := mergePart + "." + strconv.Itoa(level)
	isMerge := part == merge || strings.HasPrefix(part, merge+".")
	if event.Kind != run.StepFinished || event.Result.Changes == nil || !isMerge {
		return nil
	}
	work := &stepEdits{
		Changes: event.Result.Changes, path: event.Path.Owner(), record: event.Path, started: event.Time, ended: event.Time,
		described: true, isWork: true, merged: event.Result.Succeeded() && event.Result.Branch == "",
	}
	scope := workScope(work.path)
	for _, step := range slices.Backward(steps) {
		if step.Isolated && !step.isWork && step.work == nil && scope.Holds(step.path) {
			step.work = work
			work.members = append(work.members, step)
		}
	}
	return work
}

// workScope returns the path that holds all steps of the work with this anchor. In an iteration, other states may follow the anchor.
func workScope(anchor run.Path) run.Path {
	if anchor.Frame().IsIteration() {
		return anchor.Frame()
	}
	return anchor
}

// noteBranchMerge marks the work that a finished git.merge operation has brought in. Its edits reach the tree only then.
func noteBranchMerge(finished run.Event, steps []*stepEdits) {
	if !finished.Result.Succeeded() {
		return
	}
	for _, step := range steps {
		if step.isWork && finished.Result.Response["commit"] == step.After {
			step.merged = true
			step.ended = finished.Time
		}
	}
}

// reachedUser reports whether the edits were made in the user's tree, or merged into it.
func (s *stepEdits) reachedUser() bool {
	return !s.Isolated || s.merged || s.work != nil && s.work.merged
}

// withoutRepeats takes a piece of work in place of its steps if all of them are chosen, and else only those steps.
// If any edits have reached the user's tree, it leaves out those that have not.
func withoutRepeats(chosen []*stepEdits) []*stepEdits {
	isChosen := map[*stepEdits]bool{}
	for _, step := range chosen {
		isChosen[step] = true
	}
	isWhole := func(work *stepEdits) bool {
		return isChosen[work] && !slices.ContainsFunc(work.members, func(step *stepEdits) bool { return !isChosen[step] })
	}
	anyReached := slices.ContainsFunc(chosen, (*stepEdits).reachedUser)
	return slices.DeleteFunc(chosen, func(step *stepEdits) bool {
		isPartlyChosenWork := step.isWork && !isWhole(step)
		isCoveredByWork := isWhole(step.work)
		return isPartlyChosenWork || isCoveredByWork || anyReached && !step.reachedUser()
	})
}

func errNotMerged(step *stepEdits) error {
	return domain.Errorf(domain.BadUsage, "nothing was changed: %s worked in a worktree, and awf has not merged that work into your files", step.path)
}
