package engine

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// maxNamedResults is how many of the results that a reload would keep its refusal names.
const maxNamedResults = 5

// workflowEdit is a workflow before and after a reload.
type workflowEdit struct {
	before, after *workflow.Workflow
	states        map[string]edit
}

// checkLaterResults refuses a reload that would keep a result from after a step that is about to run, as that result
// says nothing of what the step does now. finished holds the states that had a result before the reload forgot any,
// and reconsidered the skipped ones whose if is decided again.
func (r *resumption) checkLaterResults(finished []replay.Record, edits map[string]workflowEdit, reconsidered map[run.Path]bool) error {
	var first run.Path
	var cause string
	var outdated []run.Path
	changes := r.exec.history.NewPrecedence()
	inserted := map[string]map[string][]string{}
	for ref, edited := range edits {
		inserted[ref] = edited.newPredecessors()
	}
	earlier := map[run.Path]bool{}
	insertionBefore := func(visit run.Path) string {
		info := r.exec.history.Started(visit)
		if info == nil {
			return ""
		}
		return r.describeInsertion(visit, inserted[info.Workflow][info.State], edits[info.Workflow], earlier)
	}
	for _, state := range finished {
		earlier[state.Path.Visit()] = true
		info := r.exec.history.Started(state.Path)
		kept := r.exec.history.Result(state.Path) != nil
		var reason string
		place := state.Path
		switch {
		case kept:
			reason = insertionBefore(place)
			// A new step may also stand before an unfinished group, loop or call around the state.
			for reason == "" && place.Parent() != "" && r.exec.history.Result(place.Parent()) == nil {
				place = place.Parent()
				reason = insertionBefore(place)
			}
		case edits[info.Workflow].runsAgain(info.State):
			reason = info.State + " has changed and runs again"
		case reconsidered[state.Path]:
			reason = info.State + " was skipped and its if has changed"
		}
		if kept && (reason != "" || changes.Precedes(state.Path)) {
			outdated = append(outdated, state.Path)
		}
		if reason == "" {
			continue
		}
		changes.Add(place)
		if cause == "" {
			first = place
			cause = reason
		}
	}
	if len(outdated) == 0 {
		return nil
	}
	return domain.Errorf(domain.BadUsage, "%s, but what came after it has finished already: %s\n"+
		"Nothing was run. Beside --reload, give --from %s to run those again too, or --keep-later to keep their results.",
		cause, listPaths(outdated), r.exec.history.FromArgument(first))
}

// checkStepFiles refuses a reload that would keep the result of a step whose script or prompt file has changed since.
// Such a step does not simply run again, as the run's own steps may be what changed the file.
func (r *resumption) checkStepFiles() error {
	files := r.exec.project.Files(r.exec.info.Source)
	digests := map[string]string{}
	for _, state := range r.exec.history.FinishedStates() {
		file := r.exec.history.Started(state.Path).File
		if file == nil {
			continue
		}
		if _, isRead := digests[file.Path]; !isRead {
			digests[file.Path] = "" // A file that is gone has no newer text to run.
			if text, _, err := files.Template(file.Path); err == nil {
				digests[file.Path] = digest(text.Source)
			}
		}
		if now := digests[file.Path]; now != "" && now != file.Digest {
			return r.errChangedSince(file.Path, state.Path)
		}
	}
	return nil
}

// describeInsertion says which of the states that now come before a finished visit has not run, or returns "".
// In a list of steps, it must have run before that visit: earlier holds the visits that did.
func (r *resumption) describeInsertion(visit run.Path, predecessors []string, edited workflowEdit, earlier map[run.Path]bool) string {
	frame := visit.Frame()
	for _, name := range predecessors {
		path := frame.Child(name, 1)
		if r.exec.history.Result(path) == nil || edited.after.HasSteps && !earlier[path] {
			return name + " now runs before " + r.exec.history.Started(visit).State
		}
	}
	return ""
}

// runsAgain reports whether the edit makes a finished state do new work. A state that was removed does none.
func (e workflowEdit) runsAgain(state string) bool {
	return e.states[state] >= regrouped && e.after.States[state] != nil
}

// newPredecessors lists, for each old state, the states that the edit has put right before it.
func (e workflowEdit) newPredecessors() map[string][]string {
	old := links(e.before)
	added := map[string][]string{}
	current := links(e.after)
	for _, from := range slices.Sorted(maps.Keys(current)) {
		for _, to := range current[from] {
			isNew := from != "" && e.before.States[to] != nil && !slices.Contains(old[from], to)
			// A way back to a state, as from a new fix to its test, does not come before it.
			if isNew && reaches(e.after, current, from, to) {
				added[to] = append(added[to], from)
			}
		}
	}
	return added
}

// links lists the states that can follow each state, by a route or in a loop's body or a sequence. The initial state follows "".
func links(workflow *workflow.Workflow) map[string][]string {
	next := map[string][]string{"": {workflow.Initial.Source}}
	for name, state := range workflow.States {
		for _, route := range state.Routes() {
			next[name] = append(next[name], route.Source)
		}
		body := state.Children()
		for i := 1; state.Type.RunsInOrder() && i < len(body); i++ {
			next[body[i-1].Source] = append(next[body[i-1].Source], body[i].Source)
		}
	}
	return next
}

// reaches reports whether a run can come to the state goal without passing the state avoided.
func reaches(workflow *workflow.Workflow, next map[string][]string, goal, avoided string) bool {
	seen := map[string]bool{avoided: true}
	for queue := slices.Clone(next[""]); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		state := workflow.States[name]
		if seen[name] || state == nil {
			continue
		}
		if name == goal {
			return true
		}
		seen[name] = true
		queue = append(queue, next[name]...)
		for i, child := range state.Children() {
			if i == 0 || !state.Type.RunsInOrder() {
				queue = append(queue, child.Source)
			}
		}
	}
	return false
}

func listPaths(paths []run.Path) string {
	var names []string
	for _, path := range paths[:min(len(paths), maxNamedResults)] {
		names = append(names, string(path))
	}
	list := strings.Join(names, ", ")
	if len(paths) > maxNamedResults {
		list += " and " + display.Count(len(paths)-maxNamedResults, "more step")
	}
	return list
}

// errChangedSince refuses a reload that would keep the result of a visit, although something that it read has changed.
func (r *resumption) errChangedSince(what string, visit run.Path) error {
	return domain.Errorf(domain.BadUsage, "%s has changed since %s finished\n"+
		"Nothing was run. Beside --reload, give --from %s to run it again with all that came after it, or --keep-later to keep their results.",
		what, visit, r.exec.history.FromArgument(visit))
}
