package engine

import (
	"slices"
	"strconv"

	"awf/internal/domain/workflow"
)

// newActionIDLength is how much of a digest names an action that a reload has brought.
const newActionIDLength = 8

// keptActionIDs returns the ids for the actions of each hook that an edit has changed. An action that was there before keeps
// its id wherever it now stands, so it does not run twice. A new or changed one gets an id that has no result.
func keptActionIDs(before, after *workflow.Workflow) map[string][]string {
	kept := map[string][]string{}
	oldHooks := hooksOf(before)
	for key, actions := range hooksOf(after) {
		unmatched := map[string][]string{}
		for i, action := range oldHooks[key] {
			text := actionText(action)
			unmatched[text] = append(unmatched[text], actionID(before, key, i))
		}
		var ids []string
		isInPlace := true
		for i, action := range actions {
			text := actionText(action)
			id := digest(text)[:newActionIDLength]
			if old := unmatched[text]; len(old) > 0 {
				id = old[0]
				unmatched[text] = old[1:]
			}
			if slices.Contains(ids, id) {
				id += "-" + strconv.Itoa(i+1)
			}
			ids = append(ids, id)
			isInPlace = isInPlace && id == strconv.Itoa(i+1)
		}
		if !isInPlace {
			kept[key] = ids
		}
	}
	return kept
}

// actionText returns the text by which a reload recognises a hook's action.
func actionText(action workflow.Hook) string {
	return definitionText(action.Log) + definitionText(action.Command)
}

// hooksOf returns the actions of a workflow's hooks and of its states' hooks, by hookKey.
func hooksOf(wf *workflow.Workflow) map[string][]workflow.Hook {
	hooks := map[string][]workflow.Hook{
		hookKey("", startHook): wf.Hooks.Start, hookKey("", endHook): wf.Hooks.End,
		hookKey("", errorHook): wf.Hooks.Error, hookKey("", cancelHook): wf.Hooks.Cancel,
	}
	for name, state := range wf.States {
		hooks[hookKey(name, preHook)] = state.Pre
		hooks[hookKey(name, postHook)] = state.Post
	}
	return hooks
}
