package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// currentSource reads a stored source's file as it is now.
func (r *execution) currentSource(stored workflow.Source) (workflow.Source, error) {
	current, err := r.project.Find(stored.Path, nil)
	stored.Text, stored.Templates = current.Text, nil
	return stored, err
}

// currentWorkflow loads a stored source's file as it is now.
func (r *execution) currentWorkflow(stored workflow.Source) (*workflow.Workflow, error) {
	source, err := r.currentSource(stored)
	if err != nil {
		return nil, err
	}
	workflow, problems := r.parse(r.project, r.config, source)
	return workflow, problems.Err()
}

// storedSources returns the run's copies of its workflow and of those that it has called, by where they are recorded.
func (r *execution) storedSources() map[run.Path]workflow.Source {
	sources := map[run.Path]workflow.Source{"": r.info.Source}
	for path, record := range r.past.records {
		if isSourcePath(path) {
			sources[path] = *record.Decision.Source
		}
	}
	return sources
}

func (r *execution) hasChanged(stored workflow.Source) bool {
	if len(stored.Templates) == 0 {
		current, err := r.currentSource(stored)
		return err != nil || current.Text != stored.Text
	}
	workflow, err := r.currentWorkflow(stored)
	return err != nil || workflow.Source.Text != stored.Text || !maps.Equal(workflow.Source.Templates, stored.Templates)
}

// edit says how far a state has changed.
type edit int

const (
	unedited edit = iota
	// rerouted is a change to a state's routes, hooks and the like. Its result holds.
	rerouted
	// regrouped is a change to a loop or a parallel state. The results of the states inside hold.
	regrouped
	rewritten
)

// reload takes the files as they are now, and forgets what their changes make stale: the results of rewritten states,
// those of the states around any edit, and what was decided or approved in unfinished states.
func (r *execution) reload(resume *run.Resume, given domain.Values, keepLater bool) error {
	wf, err := r.currentWorkflow(r.info.Source)
	if err != nil {
		return err
	}
	// edits goes by the workflow, as StepInfo names it.
	edits := map[string]workflowEdit{"": {r.workflow, wf, compareStates(r.workflow, wf)}}
	finished := r.past.finishedStates()
	// stale holds single records to forget, and redone the visits to forget with all that is inside them.
	stale, redone := map[run.Path]bool{}, map[run.Path]bool{}
	for path, source := range r.storedSources() {
		if path == "" {
			continue
		}
		after, err := r.currentWorkflow(source)
		if err == nil {
			before, _ := r.project.Parse(source)
			edits[source.Ref] = workflowEdit{before, after, compareStates(before, after)}
			stale[path] = true
		} else if domain.KindOf(err) != domain.NotFound {
			return err
		}
	}
	for path, info := range r.past.started {
		change := edits[info.Workflow].states[info.State]
		if change == unedited || info.Type == workflow.HookType {
			continue
		}
		redone[path.Visit()] = change == rewritten
		if change == regrouped {
			stale[path] = true
		}
		for outer := path.Parent(); outer != ""; outer = outer.Parent() {
			stale[outer] = true
		}
	}
	r.forget(resume, slices.DeleteFunc(slices.Sorted(maps.Keys(r.past.records)), func(path run.Path) bool {
		return !stale[path] && !withinAny(redone, path)
	}))
	if !keepLater {
		if err := cmp.Or(r.checkLaterResults(finished, edits), r.checkStepFiles(), r.checkDefaults(wf, given)); err != nil {
			return err
		}
	}
	r.forget(resume, r.past.openDecisions("route", "items", "limit", "while", "break", "approve"))
	r.workflow, r.info.Source, resume.Source = wf, wf.Source, &wf.Source
	r.learnDefaults(wf)
	return nil
}

func withinAny(visits map[run.Path]bool, path run.Path) bool {
	for ; path != ""; path = path.Parent() {
		if visits[path.Visit()] {
			return true
		}
	}
	return false
}

func compareStates(before, after *workflow.Workflow) map[string]edit {
	edits := map[string]edit{}
	for name, old := range before.States {
		switch now := after.States[name]; {
		case now == nil || now.Type != old.Type:
			edits[name] = rewritten
		case sameJSON(old.Action, now.Action):
			moved := *now
			moved.Pos, moved.Description = old.Pos, old.Description
			if !sameJSON(old, &moved) {
				edits[name] = rerouted
			}
		case old.Type.IsGroup():
			edits[name] = regrouped
		default:
			edits[name] = rewritten
		}
	}
	return edits
}

// sameJSON compares two definitions, in which JSON leaves out where each text stands.
func sameJSON[T any](a, b T) bool {
	first, _ := json.Marshal(a) // Definitions hold nothing that JSON cannot.
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
