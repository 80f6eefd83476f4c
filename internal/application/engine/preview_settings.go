package engine

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// enclosingSteps holds, for a step inside another, the step right around it.
type enclosingSteps map[*workflow.State]*workflow.State

// add notes the steps inside those of a workflow.
func (e enclosingSteps) add(wf *workflow.Workflow) {
	if !wf.HasSteps {
		return
	}
	for _, state := range wf.States {
		for _, child := range state.Children() {
			e[wf.States[child.Source]] = state
		}
	}
}

// previewSettings gives a step's preview its env and dir, with what it inherits from the steps around it.
func (f *frame) previewSettings(step *run.PreviewStep, state *workflow.State, enclosing enclosingSteps) {
	variables := map[string]string{}
	for ; state != nil; state = enclosing[state] {
		for name, value := range state.Env {
			if _, isOverridden := variables[name]; !isOverridden {
				variables[name] = f.preview(value)
			}
		}
		if state.Dir.IsSet() && !filepath.IsAbs(step.Dir) && !strings.HasPrefix(step.Dir, "~/") {
			step.Dir = filepath.Join(f.preview(state.Dir), step.Dir)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		step.Env = append(step.Env, name+"="+variables[name])
	}
}
