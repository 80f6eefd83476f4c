// Package workflow describes a loaded workflow: its states, inputs and routes, and the checks of its structure.
// It knows nothing of YAML or of running.
package workflow
