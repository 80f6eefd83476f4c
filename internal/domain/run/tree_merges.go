package run

import (
	"slices"
	"strings"
)

// MergePart starts the part of a visit's path that names the merge of its isolated work.
const MergePart = "merge"

// AwaitsMerge reports whether a step has completed in a worktree, and may still fail because its work cannot be merged.
func (t *Tree) AwaitsMerge(node *Node) bool { return slices.Contains(t.unmerged, node) }

// settleMerges ends the wait of the steps whose merge or whose parent has just finished. A merge that fails fails its step.
func (t *Tree) settleMerges(finished *Node) {
	isMerge := strings.HasPrefix(finished.Path.Last().Part, MergePart+".")
	var waiting []*Node
	for _, node := range t.unmerged {
		isOwnMerge := isMerge && finished.Path.Visit() == node.Path.Visit()
		if isOwnMerge && finished.Status() == Failed {
			failure := *node.Result
			failure.Status = Failed
			failure.Error = finished.Result.Error
			node.Result = &failure
		}
		if !isOwnMerge && node.Parent != finished {
			waiting = append(waiting, node)
		}
	}
	if finished.Step.AwaitsMerge && finished.Status() == Completed {
		waiting = append(waiting, finished)
	}
	t.unmerged = waiting
}
