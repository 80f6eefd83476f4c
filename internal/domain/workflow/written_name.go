package workflow

import "strings"

// WrittenName returns the name of the step that a state stands for. A step with for_each or until is a loop and its body.
func WrittenName(state string) string {
	return strings.TrimSuffix(strings.TrimSuffix(state, ".item"), ".try")
}

// FullName returns the name of the only step whose short name was typed. Any other text is returned as it is.
func (w *Workflow) FullName(typed string) string {
	var found []string
	for name, state := range w.States {
		if state.ShortName == typed {
			found = append(found, name)
		}
	}
	if typed == "" || w.States[typed] != nil || len(found) != 1 {
		return typed
	}
	return found[0]
}
