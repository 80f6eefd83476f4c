package workflow

import "strings"

// WrittenName returns the name of the step that a state stands for. A step with for_each or until is a loop and its body.
func WrittenName(state string) string {
	return strings.TrimSuffix(strings.TrimSuffix(state, ".item"), ".try")
}
