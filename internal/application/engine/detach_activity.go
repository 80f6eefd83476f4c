package engine

import (
	"context"
	"sync"
	"time"

	"awf/internal/domain/run"
)

// idleDelay is how long no step must have worked for a run to count as idle. It spans the gap between two steps of a branch.
const idleDelay = 100 * time.Millisecond

// activity tells whether anything in a detached execution works, or all of it only waits for answers.
// Its zero value is ready, and it is safe for concurrent use.
type activity struct {
	mu sync.Mutex
	// steps holds the steps that have started and not finished.
	steps map[run.Path]bool
	// questions holds the open question, and those that wait for their turn.
	questions map[run.Path]bool
	// lastWork is when a step last started, or finished other than by parking.
	lastWork time.Time
	// changed is closed by the next change to steps or questions. It is nil while nobody waits for one.
	changed chan struct{}
}

// nextChange returns a channel that is closed when a step or a question next comes or goes.
func (a *activity) nextChange() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.changed == nil {
		a.changed = make(chan struct{})
	}
	return a.changed
}

// announceChange wakes those who wait for one. The caller holds mu.
func (a *activity) announceChange() {
	if a.changed != nil {
		close(a.changed)
		a.changed = nil
	}
}

func (a *activity) apply(event run.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch event.Kind {
	case run.StepStarted:
		if a.steps == nil {
			a.steps = map[run.Path]bool{}
		}
		a.steps[event.Path] = true
		a.lastWork = time.Now()
		a.announceChange()
	case run.StepFinished:
		delete(a.steps, event.Path)
		if event.Result.Status != run.Parked {
			a.lastWork = time.Now()
		}
		a.announceChange()
	}
}

// addQuestion counts the steps around a question as waiting, until remove is called.
func (a *activity) addQuestion(path run.Path) (remove func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.questions == nil {
		a.questions = map[run.Path]bool{}
	}
	a.questions[path] = true
	a.announceChange()
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.questions, path)
		a.announceChange()
	}
}

// state reports whether a step works now, and whether none has for idleDelay.
func (a *activity) state() (working, idle bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting := map[run.Path]bool{}
	for question := range a.questions {
		for holder := range question.Holders() {
			waiting[holder] = true
		}
	}
	for step := range a.steps {
		if !waiting[step.Visit()] {
			return true, false
		}
	}
	return false, len(a.steps) == 0 || time.Since(a.lastWork) >= idleDelay
}

// awaitIdle returns when the execution is idle, or ctx has ended. It calls stillWorking, once, if steps go on working.
func (a *activity) awaitIdle(ctx context.Context, stillWorking func()) {
	stillWorking = sync.OnceFunc(stillWorking)
	for waited := false; ; waited = true {
		changed := a.nextChange()
		working, idle := a.state()
		if idle {
			return
		}
		if working && waited {
			stillWorking()
			select { // A step may wait for hours, so no timer runs until something changes.
			case <-changed:
			case <-ctx.Done():
			}
		}
		select {
		case <-time.After(idleDelay):
		case <-ctx.Done():
			return
		}
	}
}
