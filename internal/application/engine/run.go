package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// maxLoadWarnings is how many of a file's warnings a run repeats.
const maxLoadWarnings = 5

// execution is one life of a run: it puts events in order, and knows what earlier lives recorded.
type execution struct {
	*Engine
	options  Options
	project  ports.Project
	config   workflow.Config
	workflow *workflow.Workflow
	warnings domain.Diagnostics
	info     run.Info
	states   *run.States
	past     *replay
	// reply is the user's answer to the question on which the last life parked.
	reply *reply
	stop  context.CancelCauseFunc
	// editorBlocks goes with the first prompt of each agent step.
	editorBlocks []json.RawMessage
	// openingMessage, if set, returns what a chat says to a new session in place of one that the agent has lost.
	openingMessage func() string

	secrets  atomic.Pointer[secret.Set]
	stepping atomic.Bool
	// agentFailures counts the agent states that have failed in a row in this life.
	agentFailures atomic.Int32
	// inputWarnings is about the inputs that this life was given, and is shown when it opens.
	inputWarnings []string
	// mocks holds the results of the states that are not to run.
	mocks map[string]*run.Result
	// asking lets one question through at a time.
	asking chan struct{}

	// emitting guards the journal, the front end's Show and the four fields below.
	emitting sync.Mutex
	log      ports.RunLog
	summary  run.Summary
	fault    error
	// ended is set once the life has recorded its outcome.
	ended bool

	loading sync.Mutex
	callees map[run.Path]*workflow.Workflow

	// mu guards the fields below, and changes to secrets.
	mu sync.Mutex
	// parkedCalls holds the calls that wait for an answer in this life, the innermost first.
	parkedCalls []*frame
	sessions    map[run.AgentSession]bool
}

// crash is a panic of awf's own code during a run.
type crash struct{ error }

// IsCrash reports whether a run ended with a panic of awf's own code.
func IsCrash(err error) bool {
	_, crashed := errors.AsType[crash](err)
	return crashed
}

func (e *Engine) newRun(project ports.Project, options Options) *execution {
	r := &execution{
		Engine: e, options: options, project: project, states: run.NewStates(), past: newReplay(),
		asking: make(chan struct{}, 1), callees: map[run.Path]*workflow.Workflow{}, sessions: map[run.AgentSession]bool{},
	}
	secrets := e.EnvironmentSecrets()
	r.secrets.Store(&secrets)
	r.stepping.Store(options.Stepping || len(options.Breakpoints) > 0)
	return r
}

func newID() string { return uuid.NewString() }

// calleeID returns the id of a called workflow, which is the same in every life of the run.
func calleeID(runID string, call run.Path) string {
	return uuid.NewHash(sha256.New(), uuid.Nil, []byte(runID+string(call)), 4).String()
}

// start stores a new run and lives its first life.
func (r *execution) start(ctx context.Context) (*Report, error) {
	r.info.ID = newID()
	first := r.maskRecord(run.Event{Kind: run.RunStarted, Time: time.Now(), Run: &r.info})
	var err error
	if r.log, err = r.Journal.Create(first); err != nil {
		return nil, err
	}
	r.summary.Apply(first)
	return r.live(ctx, func() {
		r.options.Frontend.Show(secret.Shown(first))
		for i, warning := range r.warnings {
			if i == maxLoadWarnings {
				r.warn("", "and %s; awf validate lists them all", display.Count(len(r.warnings)-i, "more warning"))
				break
			}
			r.warn("", "%s: %s", warning.Position, warning.Message)
		}
	})
}

// live interprets the workflow from the top after open has begun the life, and lets go of the run.
func (r *execution) live(ctx context.Context, open func()) (*Report, error) {
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.log.OnCancel(func() { r.stop(context.Canceled) })

	var outcome run.Outcome
	r.guard(func() {
		open()
		for _, warning := range r.inputWarnings {
			r.warn("", "%s", warning)
		}
		outcome = r.interpret(ctx)
	})
	r.releaseSessions(outcome.Status)
	r.guard(func() { outcome = r.finish(outcome) })
	if crashed, ok := errors.AsType[crash](r.fault); ok {
		return nil, crashed
	}
	return &Report{r.info.ID, outcome}, nil
}

// finish records the outcome, or the fault that overrides it. The run is free before anybody is told.
func (r *execution) finish(outcome run.Outcome) run.Outcome {
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.ended = true
	event := r.closingEvent(outcome)
	if err := errors.Join(r.log.Append(event), r.log.Close()); err != nil && r.fault == nil {
		r.fault = err
		event = r.closingEvent(outcome)
	}
	event = secret.Shown(event)
	r.options.Frontend.Show(event)
	return *event.Outcome
}

func (r *execution) closingEvent(outcome run.Outcome) run.Event {
	if r.fault != nil {
		outcome = run.Outcome{Status: run.Failed, ExitStatus: domain.ExitSystem, Error: domain.Errorf(domain.SystemFault, "%v", r.fault)}
	}
	now := time.Now()
	outcome.State, outcome.Steps = r.summary.State, r.summary.Steps
	outcome.Project = r.summary.NewProject
	if outcome.Status == run.Parked {
		outcome.Controls = r.controls()
	}
	outcome.Duration = r.summary.DurationAt(now)
	if outcome.Question != nil && outcome.Question.Path.Depth() == 0 {
		outcome.State = outcome.Question.State
	}
	return r.secrets.Load().MaskEvent(run.Event{Kind: run.RunFinished, Time: now, Outcome: &outcome})
}

// emit masks an event, stores it and shows it. If it cannot be stored, the run stops.
// An agent's warning may come after the life has ended, and is dropped then.
func (r *execution) emit(event run.Event) {
	event = r.maskRecord(event)
	r.emitting.Lock()
	defer r.emitting.Unlock()
	if r.ended {
		return
	}
	event.Time = time.Now()
	if err := r.log.Append(event); err != nil {
		r.fail(err)
		return
	}
	r.summary.Apply(event)
	r.options.Frontend.Show(secret.Shown(event))
}

// fail stops the run for a fault of the system. The caller holds emitting.
func (r *execution) fail(err error) {
	if r.fault == nil {
		r.fault = err
	}
	r.stop(err)
}

func (r *execution) abort(err error) {
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.fail(err)
}

func (r *execution) faulted() bool {
	r.emitting.Lock()
	defer r.emitting.Unlock()
	return r.fault != nil
}

// guard turns a panic into the end of the run. Every goroutine of a run starts in it.
func (r *execution) guard(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.abort(crash{errors.New(r.mask()(fmt.Sprintf("internal error: %v\n%s", cause, debug.Stack())))})
		}
	}()
	work()
}

func (r *execution) warn(path run.Path, format string, args ...any) {
	r.emit(run.Event{Kind: run.Noticed, Path: path, Notice: &run.Notice{Warning: true, Text: fmt.Sprintf(format, args...)}})
}

// holdSession keeps an agent's session open until this life ends.
func (r *execution) holdSession(session run.AgentSession) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions[session] = true
}
