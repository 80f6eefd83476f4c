package engine

import (
	"cmp"
	"maps"
	"slices"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// currentSource reads a stored source's file as it is now.
func (r *resumption) currentSource(stored workflow.Source) (workflow.Source, error) {
	current, err := r.exec.project.Find(stored.Path, nil)
	stored.Text = current.Text
	stored.Templates = nil
	return stored, err
}

// currentWorkflow loads a stored source's file as it is now.
func (r *resumption) currentWorkflow(stored workflow.Source) (*workflow.Workflow, error) {
	source, err := r.currentSource(stored)
	if err != nil {
		return nil, err
	}
	workflow, problems := r.exec.engine.parse(r.exec.project, r.exec.config, source)
	return workflow, problems.Err()
}

// reloadedWorkflow is currentWorkflow, but its steps and its hooks' actions keep the names under which their results are recorded.
func (r *resumption) reloadedWorkflow(before *workflow.Workflow) (*workflow.Workflow, error) {
	stored := before.Source
	stored.KeptNames = nil
	after, err := r.currentWorkflow(stored)
	if err != nil {
		return nil, err
	}
	stored.KeptNames = keptNames(before, after)
	if len(stored.KeptNames) > 0 {
		if after, err = r.currentWorkflow(stored); err != nil {
			return nil, err
		}
	}
	reloaded := *after
	reloaded.Source.ActionIDs = keptActionIDs(before, after)
	return &reloaded, nil
}

// storedSources returns the run's copies of its workflow and of those that it has called, by where they are recorded.
func (r *resumption) storedSources() map[run.Path]workflow.Source {
	sources := r.exec.history.CalledSources()
	sources[runPath] = r.exec.info.Source
	return sources
}

// warnOfEdits names each workflow whose file differs from the run's copy.
func (r *resumption) warnOfEdits() {
	for _, source := range r.storedSources() {
		if r.hasChanged(source) {
			r.exec.recorder.warn(runPath,
				"%s has changed since the run began; the run goes on with its own copy (--reload takes the file)", source.Path)
		}
	}
}

func (r *resumption) hasChanged(stored workflow.Source) bool {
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
func (r *resumption) reload(given domain.Values, keepLater bool) error {
	wf, err := r.reloadedWorkflow(r.exec.workflow)
	if err != nil {
		return err
	}
	// The keys of edits are workflows, as StepInfo names them.
	edits := map[string]workflowEdit{"": {r.exec.workflow, wf, compareStates(r.exec.workflow, wf)}}
	finished := r.exec.history.FinishedStates()
	// stale holds single records to forget, and redone the visits to forget with all that is inside them.
	stale := map[run.Path]bool{}
	redone := map[run.Path]bool{}
	if err := r.reloadCalled(edits, stale); err != nil {
		return err
	}
	if err := r.checkMoves(finished, edits); err != nil {
		return err
	}
	reconsidered := r.skippedByEditedIf(finished, edits)
	for path, info := range r.exec.history.Starts() {
		change := edits[info.Workflow].states[info.State]
		if reconsidered[path] {
			change = rewritten
		}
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
	var outdated []run.Path
	for path := range r.exec.history.Records() {
		if stale[path] || withinAny(redone, path) {
			outdated = append(outdated, path)
		}
	}
	slices.Sort(outdated)
	r.forget(outdated)
	if !keepLater {
		if err := cmp.Or(r.checkLaterResults(finished, edits, reconsidered), r.checkStepFiles(), r.checkDefaults(wf, given)); err != nil {
			return err
		}
	}
	r.forget(r.exec.history.OpenDecisions(replay.RoutePart, replay.ItemsPart, limitPart, whilePart, breakPart, ifPart, approvePart))
	r.exec.workflow = wf
	r.exec.info.Source = wf.Source
	r.event.Source = &wf.Source
	r.exec.secrets.learnDefaults(wf)
	return nil
}

// reloadCalled adds the called workflows to edits, and the records of their sources to stale.
func (r *resumption) reloadCalled(edits map[string]workflowEdit, stale map[run.Path]bool) error {
	for path, source := range r.storedSources() {
		if path == "" {
			continue
		}
		before, _ := r.exec.engine.parse(r.exec.project, r.exec.config, source)
		after, err := r.reloadedWorkflow(before)
		if err != nil && domain.KindOf(err) == domain.NotFound {
			continue
		} else if err != nil {
			return err
		}
		edits[source.Ref] = workflowEdit{before, after, compareStates(before, after)}
		stale[path] = true
		if len(after.Source.KeptNames) > 0 || len(after.Source.ActionIDs) > 0 {
			r.calledSources = append(r.calledSources, run.Event{Kind: run.Decided, Path: path, Decision: &run.Decision{Source: &after.Source}})
		}
	}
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
		case !sameJSON(old.Env, now.Env) || !sameJSON(old.Dir, now.Dir):
			edits[name] = rewritten
		case sameJSON(old.Action, now.Action):
			moved := *now
			moved.Pos = old.Pos
			moved.Description = old.Description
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
	return definitionText(a) == definitionText(b)
}
