package run

import "slices"

// MergePart starts the part of a visit's path that names the merge of its isolated work.
const MergePart = "merge"

// Concluded returns the steps whose outcome the latest event has decided, the inner ones first. Most steps conclude as they finish.
// One that completes in a worktree concludes with the merge of its work: it fails if that fails, and is cancelled if none follows.
// If a resume merges the work after all, the step concludes once more. It also concludes again when its post hook fails,
// and when a resume retries that hook.
func (t *Tree) Concluded() []*Node { return t.concluded }

// conclude takes in a step that has just finished.
func (t *Tree) conclude(finished *Node) {
	if finished.Path.IsDetailOf(MergePart) {
		t.concludeMerged(finished)
	}
	isChild := func(node *Node) bool { return node.Parent == finished }
	t.cancelUnmerged(isChild)
	if finished.Status() == Completed { // No resume comes back for the work inside it.
		t.dropUnmerged(isChild)
	}
	if finished.Step.AwaitsMerge && finished.Status() == Completed {
		t.unmerged = append(t.unmerged, finished)
	} else {
		t.concluded = append(t.concluded, finished)
	}
}

// concludeMerged gives a merge's outcome to the step whose work it was.
func (t *Tree) concludeMerged(merge *Node) {
	if step := t.hooked[merge.Path.Visit()]; step != nil && step.failedAction != "" {
		return // The work was only put on its branch, and the step stays failed.
	}
	isOwner := func(node *Node) bool { return node.Path.Visit() == merge.Path.Visit() }
	if i := slices.IndexFunc(t.unmerged, isOwner); i >= 0 {
		t.concludeAs(t.unmerged[i], merge.Result)
		t.dropUnmerged(isOwner)
	}
}

// cancelUnmerged concludes the selected steps that still wait for a merge.
func (t *Tree) cancelUnmerged(selected func(*Node) bool) {
	for _, node := range t.unmerged {
		if node.Status() == Completed && selected(node) {
			t.concludeAs(node, &Result{Status: Cancelled})
		}
	}
}

func (t *Tree) dropUnmerged(selected func(*Node) bool) {
	t.unmerged = slices.DeleteFunc(t.unmerged, selected)
}

// concludeAs gives a step the status and the error of outcome. It copies the step's result, which an event also holds.
func (t *Tree) concludeAs(node *Node, outcome *Result) {
	result := *node.Result
	result.Status = outcome.Status
	result.Error = outcome.Error
	node.Result = &result
	t.concluded = append(t.concluded, node)
}
