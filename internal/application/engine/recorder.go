package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/ports"
)

// recorder is the one way out for an execution's events: it masks each, appends it to the journal and shows it.
// It also keeps the fault of the system, if there is one, that ends the run. It is safe for concurrent use.
type recorder struct {
	info     *run.Info
	secrets  *runSecrets
	frontend ports.Frontend
	// stop ends the execution's context.
	stop context.CancelCauseFunc

	spending spending

	// mu guards the front end's Show and the fields below.
	mu sync.Mutex
	// log is nil until the run is stored.
	log     ports.RunLog
	summary run.Summary
	fault   error
	// ended is set once the outcome is recorded.
	ended bool
}

// crash is a panic of awf's own code during a run.
type crash struct{ error }

// createRun stores a new run, and returns its first event, which has not been shown yet.
func (r *recorder) createRun(journal ports.Journal) (run.Event, error) {
	r.info.CountsTurns = true
	first := r.maskRecord(run.Event{Kind: run.RunStarted, Time: time.Now(), Run: r.info})
	log, err := journal.Create(first)
	if err != nil {
		return first, err
	}
	r.log = log
	r.summary.Apply(first)
	r.spending.apply(first)
	return first, nil
}

// emit masks an event, stores it and shows it. If it cannot be stored, the run stops.
// An agent's warning may come after the execution has ended, and is dropped then.
func (r *recorder) emit(event run.Event) { r.emitUnlessEnded(event) }

// emitUnlessEnded is emit, and reports whether the execution has ended.
func (r *recorder) emitUnlessEnded(event run.Event) (ended bool) {
	event = r.maskRecord(event)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return true
	}
	event.Time = time.Now()
	if err := r.log.Append(event); err != nil {
		r.fail(err)
		return false
	}
	r.summary.Apply(event)
	r.spending.apply(event)
	r.frontend.Show(secret.Shown(event))
	return false
}

// emitEvenAfterEnd is emit, but opens the journal again if the execution has ended.
// The event is dropped if somebody has resumed the run meanwhile and still holds it.
func (r *recorder) emitEvenAfterEnd(journal ports.Journal, event run.Event) {
	if ended := r.emitUnlessEnded(event); !ended {
		return
	}
	log, _, err := journal.Open(r.info.ID)
	if err != nil {
		return
	}
	event.Time = time.Now()
	_ = errors.Join(log.Append(r.maskRecord(event)), log.Close()) // Nobody is left to tell.
}

// decided records something that the run has learned from outside, so that a resume learns the same.
func (r *recorder) decided(path run.Path, decision *run.Decision) {
	r.emit(run.Event{Kind: run.Decided, Path: path, Decision: decision})
}

// notice shows the user a line that is no warning.
func (r *recorder) notice(path run.Path, text string) {
	r.emit(run.Event{Kind: run.Noticed, Path: path, Notice: &run.Notice{Text: text}})
}

func (r *recorder) warn(path run.Path, format string, args ...any) {
	r.emit(run.Event{Kind: run.Noticed, Path: path, Notice: &run.Notice{Warning: true, Text: fmt.Sprintf(format, args...)}})
}

// finish records the outcome, or the fault that overrides it. It unlocks the run before it shows the outcome,
// so that a front end can resume at once.
func (r *recorder) finish(outcome run.Outcome) run.Outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	event := r.closingEvent(outcome)
	if err := errors.Join(r.log.Append(event), r.log.Close()); err != nil && r.fault == nil {
		r.fault = err
		event = r.closingEvent(outcome)
	}
	event = secret.Shown(event)
	r.frontend.Show(event)
	return *event.Outcome
}

func (r *recorder) closingEvent(outcome run.Outcome) run.Event {
	if r.fault != nil {
		outcome = run.Outcome{Status: run.Failed, ExitStatus: domain.ExitSystem, Error: domain.Errorf(domain.SystemFault, "%v", r.fault)}
	}
	now := time.Now()
	outcome.State = r.summary.State
	outcome.Steps = r.summary.Steps
	outcome.FailedLoops = slices.DeleteFunc(r.summary.FailedLoops(), func(loop run.FailedLoop) bool { return !loop.Completed })
	outcome.Usage = r.spending.total()
	outcome.Project = r.summary.NewProject
	outcome.Duration = r.summary.DurationAt(now)
	if outcome.Question != nil && outcome.Question.Path.Depth() == 0 {
		outcome.State = outcome.Question.State
	}
	return r.secrets.current().MaskEvent(run.Event{Kind: run.RunFinished, Time: now, Outcome: &outcome})
}

// fail stops the run for a fault of the system. The caller holds mu.
func (r *recorder) fail(err error) {
	if r.fault == nil {
		r.fault = err
	}
	r.stop(err)
}

// abort stops the run for a fault of the system, such as a full disk.
func (r *recorder) abort(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fail(err)
}

// durationAt returns how long the run has run.
func (r *recorder) durationAt(now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary.DurationAt(now)
}

func (r *recorder) faulted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fault != nil
}

// guard turns a panic into the end of the run. Every goroutine of a run starts in it.
func (r *recorder) guard(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.abort(crash{errors.New(r.secrets.mask()(fmt.Sprintf("internal error: %v\n%s", cause, debug.Stack())))})
		}
	}()
	work()
}

// maskRecord returns an event as it is stored: masked and, if a resume may read it, with a check of each secret that it marks.
func (r *recorder) maskRecord(event run.Event) run.Event {
	secrets := r.secrets.current()
	isReplayed := event.Run != nil || event.Resume != nil || event.Result != nil || event.Decision != nil || event.Answer != nil
	if secrets.IsEmpty() || !isReplayed || r.info.Chat {
		return secrets.MaskEvent(event)
	}
	event, names := secrets.MaskRecord(event)
	event.Checks = r.secrets.makeChecks(r.info.ID, names)
	return event
}

// IsCrash reports whether a run ended with a panic of awf's own code.
func IsCrash(err error) bool {
	_, crashed := errors.AsType[crash](err)
	return crashed
}
