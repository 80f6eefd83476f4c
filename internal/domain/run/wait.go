package run

import (
	"cmp"
	"slices"
	"time"
)

// Wait says what a step waits for, when that is neither a person nor its own work.
type Wait struct {
	// State is the name of the state that waits.
	State string `json:"state" secret:"keep"`
	// For completes "waits for": "claude's limit to reset", or "attempt 2 of 3".
	For   string    `json:"for"`
	Until time.Time `json:"until"`
}

// Describe returns "waits for ... until 03:00:00", in the time zone of now. It names the day if that is not the day of now.
func (w Wait) Describe(now time.Time) string {
	return "waits for " + w.For + " until " + TimeOfDay(w.Until, now)
}

// TimeOfDay formats a time in the time zone of now, with its day if that is another.
func TimeOfDay(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Mon 2 Jan 15:04")
}

// Fallback says that a step goes on with another agent of its list.
type Fallback struct {
	From string `json:"from" secret:"keep"`
	To   string `json:"to" secret:"keep"`
	// Reason completes a sentence about From: "is limited until 03:00:00", or "is not installed".
	Reason string `json:"reason"`
}

// Describe returns the fallback as a sentence without a full stop.
func (f Fallback) Describe() string { return f.From + " " + f.Reason + ", so " + f.To + " takes over" }

// Waits returns what the run's steps wait for now, the earliest end first.
func (t *Tree) Waits() []Wait {
	var waits []Wait
	for _, wait := range t.waits {
		waits = append(waits, *wait)
	}
	slices.SortFunc(waits, func(a, b Wait) int { return cmp.Or(a.Until.Compare(b.Until), cmp.Compare(a.State, b.State)) })
	return waits
}

// WaitAt returns what the step at a path waits for now, or nil.
func (t *Tree) WaitAt(path Path) *Wait { return t.waits[path] }

// Waits returns what the steps of an unfinished run waited for at its latest event, the earliest end first.
func (s *Summary) Waits() []Wait {
	if s.tree == nil {
		return nil
	}
	return s.tree.Waits()
}

// applyWait keeps track of the open waits, and of the agent that serves a step.
func (t *Tree) applyWait(event Event) {
	switch event.Kind {
	case WaitStarted:
		if t.waits == nil {
			t.waits = map[Path]*Wait{}
		}
		t.waits[event.Path] = event.Wait
	case WaitEnded:
		delete(t.waits, event.Path)
	case FellBack:
		if node := t.running[event.Path]; node != nil {
			step := *node.Step // The event that holds the original is shared with other views.
			step.Detail = event.Fallback.To
			node.Step = &step
		}
	case RunResumed, RunFinished:
		clear(t.waits)
	}
}

// HasOpenQuestion reports whether an unfinished run had a question open at its latest event.
func (s *Summary) HasOpenQuestion() bool { return s.tree != nil && s.tree.question != "" }
