package workflow

import (
	"maps"
	"regexp"
	"slices"
	"sync"

	"awf/internal/domain"
)

// StateSecretPrefix starts the name of a secret that is a state's output.
const StateSecretPrefix = "states."

// PassedSecrets says what a workflow gives to the secret inputs of the workflows that it calls, besides its own inputs.
// These values must be masked from the start, long before the call is reached.
type PassedSecrets struct {
	// Literals holds the values that stand in the workflow's file, each as the default of the input that gets it.
	Literals []Input
	// Variables and States name the environment variables, and the states whose output is passed.
	Variables, States []string
	// Items names the loops whose items are passed.
	Items []PassedItem
}

// printedStart matches a placeholder up to the name of what it prints.
const printedStart = `\{\{-?\s*(?:(?:trim\w*|toJson|default\s+"[^"]*")\s+)?\$?\.?`

// printedReference matches a placeholder that prints an input, a variable or a state's output. A reference that only
// picks the value, as in a condition or a file's name, does not match.
var printedReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(printedStart + `(inputs|env|states|steps)\.([\w-]+)`)
})

// PassSecrets marks as secret all that the call of the named state gives to the callee's secret inputs.
func (w *Workflow) PassSecrets(state string, call *Call, callee *Workflow) {
	declared := InputsByName(callee.Inputs)
	for _, name := range slices.Sorted(maps.Keys(call.Inputs)) {
		if target := declared[name]; target != nil && target.IsSecret() {
			w.passValue(state, call.Inputs[name], target)
		}
	}
}

// PassEnvSecrets marks as secret all that steps put in variables with the name of a secret, such as API_TOKEN.
func (w *Workflow) PassEnvSecrets() {
	for _, state := range w.Order {
		env := w.States[state].Env
		for _, name := range slices.Sorted(maps.Keys(env)) {
			if target := (&Input{Name: name}); target.IsSecret() {
				w.passValue(state, env[name], target)
			}
		}
	}
}

// passValue marks as secret a value that the named state has for the input target, or else all that its templates print.
func (w *Workflow) passValue(state string, value domain.Value, target *Input) {
	isLiteral := true
	value = domain.MapLeaves(value, func(leaf domain.Value) domain.Value {
		text, isText := leaf.(domain.Text)
		if !isText {
			return leaf
		}
		isLiteral = isLiteral && !domain.IsTemplate(text.Source)
		for _, reference := range printedReference().FindAllStringSubmatch(text.Source, -1) {
			w.passSecret(reference[1], reference[2])
		}
		w.passItems(state, text.Source, target)
		return text.Source
	})
	if isLiteral {
		w.Passed.Literals = append(w.Passed.Literals, Input{Name: target.Name, Secret: target.Secret, Default: value})
	}
}

func (w *Workflow) passSecret(kind, name string) {
	switch kind {
	case "env":
		w.Passed.Variables = append(w.Passed.Variables, name)
	case "states", "steps":
		w.Passed.States = append(w.Passed.States, name)
		if state := w.States[name]; state != nil {
			for _, inner := range w.OutputSources(state) {
				w.passSecret(kind, inner.Source)
			}
		}
	default:
		if InputsByName(w.Inputs)[name] == nil {
			w.Inputs = append(w.Inputs, Input{Name: name})
		}
		InputsByName(w.Inputs)[name].Secret = true
	}
}
