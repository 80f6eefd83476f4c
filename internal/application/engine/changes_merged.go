package engine

import (
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// The edits of an isolated step reach the user's tree only with the merge of its whole work, which may hold the edits of
// other steps too. So stepEdits also stands for a piece of work that is merged, or kept on a branch.

// The parts of work that is isolated from the user's own tree, and not from another worktree.
const (
	outerMergePart = mergePart + ".1"
	outerTreePart  = treePart + ".1"
)

// finishedWork returns the work that an event merges or keeps, and makes it the work of the steps that ran in it.
// It returns nil for any other event.
func finishedWork(event run.Event, steps []*stepEdits) *stepEdits {
	part := event.Path.Last().Part
	isOuterMerge := part == outerMergePart || strings.HasPrefix(part, outerMergePart+".")
	if event.Kind != run.StepFinished || event.Result.Changes == nil || !isOuterMerge {
		return nil
	}
	work := &stepEdits{
		Changes: event.Result.Changes, path: event.Path.Owner(), record: event.Path, started: event.Time, ended: event.Time,
		described: true, isWork: true, merged: event.Result.Succeeded() && event.Result.Branch == "",
	}
	// The path is that of the work's first state. In an iteration, others may have followed it.
	scope := work.path
	if scope.Frame().IsIteration() {
		scope = scope.Frame()
	}
	for _, step := range slices.Backward(steps) {
		if step.Isolated && !step.isWork && step.work == nil && scope.Holds(step.path) {
			step.work = work
			work.members = append(work.members, step)
		}
	}
	return work
}

// noteBranchMerge marks the work that a git.merge operation has brought in.
func noteBranchMerge(result *run.Result, steps []*stepEdits) {
	if !result.Succeeded() {
		return
	}
	for _, step := range steps {
		if step.isWork && result.Response["commit"] == step.After {
			step.merged = true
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
