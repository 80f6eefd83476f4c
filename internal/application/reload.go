package application

import (
	"encoding/json"
	"maps"
	"strings"

	"awf/internal/domain"
)

// currentSource reads a stored source's file as it is now.
func (r *run) currentSource(stored domain.Source) (domain.Source, error) {
	current, err := r.project.Find(stored.Path, nil)
	stored.Text, stored.Templates = current.Text, nil
	return stored, err
}

// currentWorkflow loads a stored source's file as it is now.
func (r *run) currentWorkflow(stored domain.Source) (*domain.Workflow, error) {
	source, err := r.currentSource(stored)
	if err != nil {
		return nil, err
	}
	workflow, problems := r.parse(r.project, r.config, source)
	return workflow, problems.Err()
}

func (r *run) sourceChanged() bool {
	stored := r.info.Source
	if len(stored.Templates) == 0 {
		current, err := r.currentSource(stored)
		return err != nil || current.Text != stored.Text
	}
	workflow, err := r.currentWorkflow(stored)
	return err != nil || workflow.Source.Text != stored.Text || !maps.Equal(workflow.Source.Templates, stored.Templates)
}

// reload takes the files as they are now, and forgets what their changes make stale:
// the results of changed states and of the states around them, and every route.
func (r *run) reload(resume *domain.Resume) error {
	workflow, err := r.currentWorkflow(r.info.Source)
	if err != nil {
		return err
	}
	changed := map[string]map[string]bool{"": changedStates(r.workflow, workflow)}
	var stale []domain.Path
	for path, record := range r.past.records {
		if !isSourcePath(path) {
			continue
		}
		before, _ := r.project.Parse(*record.Decision.Source)
		after, err := r.currentWorkflow(*record.Decision.Source)
		if err != nil {
			return err
		}
		changed[after.Source.Ref], stale = changedStates(before, after), append(stale, path)
	}
	visits, around := map[domain.Path]bool{}, map[domain.Path]bool{}
	for path, info := range r.past.started {
		if info.Type != domain.HookType && changed[info.Workflow][info.State] {
			visits[path.Visit()] = true
			for outer := path.Parent(); outer != ""; outer = outer.Parent() {
				around[outer] = true
			}
		}
	}
	for path := range r.past.records {
		if around[path] || strings.HasSuffix(string(path), ":route") && r.past.result(path.Parent()) == nil || withinAny(visits, path) {
			stale = append(stale, path)
		}
	}
	r.past.forget(stale)
	r.workflow, r.info.Source = workflow, workflow.Source
	r.learnSecrets(workflow.Inputs, defaultsOf(workflow))
	resume.Rewind, resume.Source = append(resume.Rewind, stale...), &workflow.Source
	return nil
}

func withinAny(visits map[domain.Path]bool, path domain.Path) bool {
	for ; path != ""; path = path.Parent() {
		if visits[path.Visit()] {
			return true
		}
	}
	return false
}

// changedStates names the states that no longer do the same work. Routes, hooks and descriptions do not count.
func changedStates(before, after *domain.Workflow) map[string]bool {
	changed := map[string]bool{}
	for name, state := range before.States {
		if now := after.States[name]; now == nil || definition(state) != definition(now) {
			changed[name] = true
		}
	}
	return changed
}

func definition(state *domain.State) string {
	encoded, _ := json.Marshal(state.Action) // Actions hold nothing that JSON cannot.
	return string(state.Type) + string(encoded)
}
