package run

import (
	"slices"

	"awf/internal/domain"
)

// These start the part of a visit's path that names an action of one of its hooks.
const (
	PreHookPart  = "pre"
	PostHookPart = "post"
)

// hookedStep is a step that has completed, and that its post hook can still fail or has failed.
type hookedStep struct {
	node *Node
	// failedAction is the first action that failed, or "".
	failedAction Path
}

// applyPostHook takes in a step that has just finished. If that is a failed action of a post hook, the hook's step fails too.
func (t *Tree) applyPostHook(finished *Node) {
	visit := finished.Path.Visit()
	if finished.Step.LastPostCommand != "" && finished.Status() == Completed {
		t.hooked[visit] = &hookedStep{node: finished}
	}
	step := t.hooked[visit]
	if step == nil || step.failedAction != "" || !finished.Path.IsDetailOf(PostHookPart) {
		return
	}
	switch {
	case finished.Status() == Failed:
		step.failedAction = finished.Path
		t.concludeAs(step.node, &Result{Status: Failed, Error: HookFailure(finished.Step.State, finished.Result.Error)})
	case finished.Status() == Completed && finished.Path == step.node.Step.LastPostCommand:
		delete(t.hooked, visit)
	}
}

// rewindPostHooks gives a step its own outcome back if a resume keeps its work, and takes back the failure of its post hook.
func (t *Tree) rewindPostHooks(paths []Path) {
	rewound := slices.Sorted(slices.Values(paths))
	for visit, step := range t.hooked {
		if _, runsAgain := slices.BinarySearch(rewound, step.node.Path); runsAgain {
			delete(t.hooked, visit)
		} else if _, isRetried := slices.BinarySearch(rewound, step.failedAction); isRetried {
			step.failedAction = ""
			t.concludeAs(step.node, &Result{Status: Completed})
		}
	}
}

// HookFailure returns the error of a state or a workflow whose hook has failed with cause.
func HookFailure(hook string, cause *domain.Error) *domain.Error {
	kind := domain.ExecutionFailed
	if cause.Kind == domain.TimedOut {
		kind = domain.TimedOut
	}
	return domain.Errorf(kind, "%s failed: %s", hook, cause.Message)
}
