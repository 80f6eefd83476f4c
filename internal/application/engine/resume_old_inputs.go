package engine

import (
	"fmt"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// checkDefaults refuses a reload that would keep the result of a step that ran with a default which the edit has changed.
func (r *resumption) checkDefaults(edited *workflow.Workflow, given domain.Values) error {
	before := workflow.InputsByName(r.exec.workflow.Inputs)
	for _, in := range edited.Inputs {
		old := before[in.Name]
		usesDefault := r.exec.info.Inputs[in.Name] == nil && given[in.Name] == nil
		if old == nil || !usesDefault || domain.Format(old.Default) == domain.Format(in.Default) {
			continue
		}
		// A reload follows the routes anew, so only what a state did counts.
		reader := r.firstReader(in.Name, func(state *workflow.State) *workflow.State {
			return &workflow.State{Type: state.Type, Action: state.Action}
		})
		if reader != "" {
			return r.errChangedSince("the default of "+in.Name, reader)
		}
	}
	return nil
}

// describeOldValues warns, for each input that a resume has changed, of the first kept result or route that rests on the old value.
func (r *resumption) describeOldValues(before domain.Values) (warnings []string) {
	for _, in := range r.exec.workflow.Inputs {
		old := before[in.Name]
		now := r.exec.info.Inputs[in.Name]
		if old == nil {
			old = in.Default
		}
		if in.IsSecret() || now == nil || domain.Format(old) == domain.Format(now) {
			continue
		}
		reader := r.firstReader(in.Name, func(state *workflow.State) *workflow.State {
			return &workflow.State{Type: state.Type, Action: state.Action, Transitions: state.Transitions}
		})
		if reader != "" {
			warnings = append(warnings, fmt.Sprintf("%s finished with the old value of %s, and keeps its result (--from %s runs it again)",
				reader, in.Name, r.exec.history.FromArgument(reader)))
		}
	}
	return warnings
}

// firstReader returns the first finished visit of the run's own workflow whose state reads an input in the given part, or "".
func (r *resumption) firstReader(input string, part func(*workflow.State) *workflow.State) run.Path {
	files := r.exec.project.Files(r.exec.info.Source)
	seen := map[string]bool{}
	for _, finished := range r.exec.history.FinishedStates() {
		info := r.exec.history.Started(finished.Path)
		state := r.exec.workflow.States[info.State]
		if info.Workflow != "" || state == nil || seen[state.Name] {
			continue
		}
		seen[state.Name] = true
		if r.exec.engine.Evaluator.ReadsInput(r.exec.workflow, files, part(state), input) {
			return finished.Path.Visit()
		}
	}
	return ""
}
