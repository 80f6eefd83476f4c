package acp

import (
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/markdown"
)

// recapLength is how many of its last top-level steps a summary names.
const recapLength = 12

// recap is what a run's summary repeats about its steps, for readers who see neither the plan nor the cards' output.
type recap struct {
	steps []stepOutcome
	// cut is set if earlier steps are left out.
	cut bool
	// output is what the latest step printed, if it was a command and the client keeps that folded away.
	output run.Bytes
	// failureShown is the latest failed visit whose output is in plain view.
	failureShown run.Path
}

type stepOutcome struct {
	state  string
	status run.Status
}

func (r *recap) add(c *card, result *run.Result, ending run.Status) {
	if c.node == nil || c.step.Type.IsPart() {
		return
	}
	r.output = ""
	inView := c.shown && (c.terminal || c.client.hidesToolOutput)
	if c.step.Type == workflow.StepType && !inView {
		r.output = result.Output.Text
	}
	if c.path.Depth() > 0 {
		return
	}
	last := len(r.steps) - 1
	if c.step.Attempt > 1 && last >= 0 && r.steps[last].state == c.step.State {
		r.steps = r.steps[:last] // A retry replaces the attempt before it.
	}
	r.steps = append(r.steps, stepOutcome{c.step.State, ending})
	if len(r.steps) > recapLength {
		r.steps, r.cut = r.steps[1:], true
	}
}

// route names the last top-level steps, or returns "" if there was only one.
func (r *recap) route() string {
	if len(r.steps) < 2 {
		return ""
	}
	var names []string
	if r.cut {
		names = append(names, "…")
	}
	for _, step := range r.steps {
		names = append(names, planEntry{name: markdown.Text(step.state), result: step.status}.label())
	}
	return "Route: " + strings.Join(names, " → ")
}
