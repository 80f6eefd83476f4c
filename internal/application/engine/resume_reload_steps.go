package engine

import (
	"slices"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// skippedByEditedIf returns the visits that were skipped by a condition which the edit has changed or removed.
func (r *resumption) skippedByEditedIf(finished []replay.Record, edits map[string]workflowEdit) map[run.Path]bool {
	skipped := map[run.Path]bool{}
	for _, state := range finished {
		info := r.exec.history.Started(state.Path)
		edited := edits[info.Workflow]
		if edited.states[info.State] == unedited || r.exec.history.Result(state.Path).Status != run.Skipped {
			continue
		}
		before, after := edited.before.States[info.State], edited.after.States[info.State]
		if after != nil && before.If.IsSet() && before.If.Source != after.If.Source {
			skipped[state.Path] = true
		}
	}
	return skipped
}

// checkMoves refuses a reload that has moved a completed step into or out of a group. A result belongs to its place,
// so the step would run again although nothing in it has changed.
func (r *resumption) checkMoves(finished []replay.Record, edits map[string]workflowEdit) error {
	moved := map[string]map[string]bool{}
	for ref, edited := range edits {
		moved[ref] = edited.movedSteps()
	}
	for _, state := range finished {
		info := r.exec.history.Started(state.Path)
		if moved[info.Workflow][info.State] && r.exec.history.Result(state.Path).Status == run.Completed {
			return domain.Errorf(domain.BadUsage, "%s has finished, and now stands in another group, where it would run again\n"+
				"Nothing was run. Move it back, or give --from %s beside --reload to run it again with all that came after it.",
				info.State, r.exec.history.FromArgument(state.Path))
		}
	}
	return nil
}

// movedSteps returns the steps that do the same work as before, but inside another step.
func (e workflowEdit) movedSteps() map[string]bool {
	moved := map[string]bool{}
	if !e.before.HasSteps || !e.after.HasSteps {
		return moved
	}
	before, after := parentsOf(e.before), parentsOf(e.after)
	for name, state := range e.before.States {
		if e.states[name] == rewritten || state.Type.IsGroup() {
			continue
		}
		for step := name; step != "" && !moved[name]; step = before[step] {
			moved[name] = before[step] != after[step]
		}
	}
	return moved
}

// parentsOf returns the name of the group or loop around each step that stands in one.
func parentsOf(wf *workflow.Workflow) map[string]string {
	parents := map[string]string{}
	for name, state := range wf.States {
		for _, child := range state.Children() {
			parents[child.Source] = name
		}
	}
	return parents
}

// keptNames finds the steps without an id to which an edit has given another name, though they hold some of the same work:
// a group with one edited step, a loop with other items, or a step with a new timeout. It returns the old names by the new ones.
func keptNames(before, after *workflow.Workflow) map[string]string {
	kept := map[string]string{}
	gone := unnamedStepsOnlyIn(before, after)
	oldWork := map[*workflow.State][]string{}
	for _, old := range gone {
		oldWork[old] = workOf(before, old)
	}
	for _, now := range unnamedStepsOnlyIn(after, before) {
		work := workOf(after, now)
		best, mostShared := -1, 0
		for i, old := range gone {
			shared := countShared(oldWork[old], work)
			if old.Type == now.Type && shared > mostShared {
				best, mostShared = i, shared
			}
		}
		if best >= 0 {
			kept[now.Name] = gone[best].Name
			gone = slices.Delete(gone, best, best+1)
		}
	}
	return kept
}

func countShared(old, now []string) (shared int) {
	for _, piece := range old {
		if slices.Contains(now, piece) {
			shared++
		}
	}
	return shared
}

func unnamedStepsOnlyIn(wf, other *workflow.Workflow) (steps []*workflow.State) {
	for _, name := range wf.Order {
		if wf.States[name].ShortName != "" && other.States[name] == nil {
			steps = append(steps, wf.States[name])
		}
	}
	return steps
}

// workOf describes what a step does or, for a group or a loop, what each step inside it does.
func workOf(wf *workflow.Workflow, state *workflow.State) (work []string) {
	for _, child := range state.Children() {
		work = append(work, workOf(wf, wf.States[child.Source])...)
	}
	if work == nil {
		work = []string{definitionText(state.Type) + definitionText(state.Action) + definitionText(state.Env) + definitionText(state.Dir)}
	}
	return work
}
