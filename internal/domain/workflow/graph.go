package workflow

import (
	"slices"

	"awf/internal/domain"
)

// Reachable returns the states that a run can enter: first the usual way, then the others.
// A loop or parallel state is followed by the states that it holds.
func (w *Workflow) Reachable() []*State {
	var found []*State
	seen := map[string]bool{}
	var enter func(name string)
	enter = func(name string) {
		if state := w.States[name]; state != nil && !seen[name] {
			seen[name] = true
			found = append(found, state)
			for _, child := range state.Children() {
				enter(child.Source)
			}
		}
	}
	for _, name := range w.Plan() {
		enter(name)
	}
	enter(w.Initial.Source)
	for i := 0; i < len(found); i++ {
		for _, route := range found[i].Routes() {
			enter(route.Source)
		}
	}
	return found
}

// Plan returns the top-level states on the usual way to a success terminal, which it leaves out:
// on_success where that leads there, else the first other route that does.
func (w *Workflow) Plan() []string {
	var way []string
	seen := map[string]bool{}
	var leadsToSuccess func(name string) bool
	leadsToSuccess = func(name string) bool {
		state := w.States[name]
		if state == nil || seen[name] {
			return false
		}
		seen[name] = true
		if terminal, ok := state.Action.(*Terminal); ok {
			return !terminal.Failure
		}
		way = append(way, name)
		if w.HasSteps && !state.OnSuccess.IsSet() {
			return true
		}
		if slices.ContainsFunc(state.Routes(), func(route domain.Text) bool { return leadsToSuccess(route.Source) }) {
			return true
		}
		way = way[:len(way)-1]
		return false
	}
	leadsToSuccess(w.Initial.Source)
	return way
}
