package run

import "awf/internal/domain/workflow"

// waitTracker follows a run's events to tell when the run does nothing but wait for a person's answer.
type waitTracker struct {
	// question is the path of the open question, or "".
	question Path
	// working holds the unfinished steps, without the states that only run other states.
	working map[Path]bool
}

func (w *waitTracker) apply(e Event) {
	switch e.Kind {
	case RunResumed, RunFinished:
		*w = waitTracker{}
	case Asked:
		w.question = e.Path
	case Answered:
		if e.Path == w.question {
			w.question = ""
		}
	case StepStarted:
		if e.Step.Type.IsGroup() || e.Step.Type == workflow.CallType {
			return
		}
		if w.working == nil {
			w.working = map[Path]bool{}
		}
		w.working[e.Path] = true
	case StepFinished:
		delete(w.working, e.Path)
		if e.Path.Holds(w.question) { // The question was withdrawn, as when another branch wins a race.
			w.question = ""
		}
	}
}

// isWaiting reports whether a question is open, and no step is at work but the one that asks.
func (w *waitTracker) isWaiting() bool {
	if w.question == "" {
		return false
	}
	for step := range w.working {
		if !step.Holds(w.question) {
			return false
		}
	}
	return true
}
