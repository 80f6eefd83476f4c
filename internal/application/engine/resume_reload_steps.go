package engine

import (
	"regexp"
	"strings"
	"sync"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// nameDigest matches what tells apart the names of steps that have no id and start with the same words.
var nameDigest = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-[0-9a-f]{4}(-\d+)?$`) })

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

// checkNames refuses a reload that would repeat finished work only because its step, which has no id, has got another name.
func (r *resumption) checkNames(edits map[string]workflowEdit) error {
	checked := map[[2]string]bool{}
	for _, state := range r.exec.history.FinishedStates() {
		if r.exec.history.Result(state.Path).Status != run.Completed {
			continue
		}
		for path := state.Path; path != ""; path = path.Parent() {
			info := r.exec.history.Started(path)
			if info == nil || checked[[2]string{info.Workflow, info.State}] {
				continue
			}
			checked[[2]string{info.Workflow, info.State}] = true
			edited := edits[info.Workflow]
			if name := edited.newNameOf(info.State); name != "" {
				id, _, _ := strings.Cut(info.State, ".") // The body of a looping step is named after it.
				return domain.Errorf(domain.BadUsage, "%s: this step was named %s and is now %s, so what it has finished would run again\n"+
					"Nothing was run. Give it \"id: %s\", and resume with --reload.", edited.after.States[name].Pos, info.State, name, id)
			}
		}
	}
	return nil
}

// newNameOf returns the name that a step has got because another with the same first words came or went before it, or "".
func (e workflowEdit) newNameOf(state string) string {
	if e.states[state] < regrouped || !e.after.HasSteps {
		return ""
	}
	words := func(name string) string {
		step, _, _ := strings.Cut(name, ".")
		return nameDigest().ReplaceAllString(step, "")
	}
	old := e.before.States[state]
	for _, name := range e.after.Order {
		now := e.after.States[name]
		isNewWork := e.before.States[name] == nil || e.states[name] >= regrouped
		if name != state && isNewWork && words(name) == words(state) && doSameWork(old, now) {
			return name
		}
	}
	return ""
}

func doSameWork(a, b *workflow.State) bool {
	return a.Type == b.Type && sameJSON(a.Action, b.Action) && sameJSON(a.Env, b.Env) && sameJSON(a.Dir, b.Dir)
}
