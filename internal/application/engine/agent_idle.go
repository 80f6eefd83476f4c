package engine

import (
	"context"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

const (
	defaultIdleTimeout = 30 * time.Minute
	// idleChecks is how often within idle_timeout awf looks for a sign of life, so that no update has to reset a timer.
	idleChecks = 30
)

// activityListener passes a turn on to another listener, and notes the agent's signs of life.
type activityListener struct {
	ports.AgentListener
	// onWork is called when the agent thinks or uses a tool. Text is no such sign, as some agents send their errors as text.
	onWork func()

	mu sync.Mutex
	// heard is set if anything has come since the last call of wasActive.
	heard     bool
	questions int
	// tools holds the ids of the tool calls that are running.
	tools map[string]bool
}

func (l *activityListener) Update(update run.AgentUpdate) {
	l.mu.Lock()
	l.heard = true
	switch {
	case update.ToolID == "":
	case update.EndsToolCall():
		delete(l.tools, update.ToolID)
	case update.Status == "in_progress", update.Title != "" && (update.Kind == run.ToolCall || l.isAnnounced(update.ToolID)):
		l.tools[update.ToolID] = true
	case update.Kind == run.ToolCall:
		l.tools[update.ToolID] = false // A call has no title while the model still writes its input.
	}
	l.mu.Unlock()
	if update.ToolID != "" || update.Kind == run.ThoughtChunk {
		l.onWork()
	}
	l.AgentListener.Update(update)
}

// isAnnounced reports whether a call has begun and not ended. The caller holds mu.
func (l *activityListener) isAnnounced(id string) bool {
	_, announced := l.tools[id]
	return announced
}

func (l *activityListener) Permission(ctx context.Context, request run.ToolRequest) string {
	l.onWork()
	defer l.openQuestion()()
	chosen := l.AgentListener.Permission(ctx, request)
	question := run.Question{Options: request.Options}
	if kind := question.Option(chosen).Kind; kind != run.AllowOnce && kind != run.AllowAlways {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.tools, request.ID) // Not every agent reports the end of a call that was denied.
	}
	return chosen
}

func (l *activityListener) Form(ctx context.Context, form run.Form) run.FormReply {
	l.onWork()
	defer l.openQuestion()()
	return l.AgentListener.Form(ctx, form)
}

func (l *activityListener) openQuestion() (closeQuestion func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.questions++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.questions--
		l.heard = true
	}
}

// wasActive reports whether the agent has sent anything since the last call, or has a reason to be silent.
func (l *activityListener) wasActive() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	active := l.heard || l.questions > 0
	l.heard = false
	for _, running := range l.tools {
		active = active || running
	}
	return active
}

// promptUntilIdle runs the request's turn, and ends it if the agent falls silent for idle_timeout.
func (a *agentAttempt) promptUntilIdle(ctx context.Context, listener ports.AgentListener) (run.AgentReply, error) {
	activity := &activityListener{AgentListener: listener, onWork: a.choice.onWork, tools: map[string]bool{}}
	limit := defaultIdleTimeout
	if a.agent.IdleTimeout != nil {
		limit = *a.agent.IdleTimeout
	}
	turn, end := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer end(nil)
	idleErr := domain.Errorf(domain.TimedOut, "%s was silent for %s, which is its idle_timeout", a.request.Provider, limit)
	if limit > 0 {
		watch := func() {
			if awaitSilence(turn, a.exec.engine.Shell, activity, limit) {
				end(idleErr)
			}
		}
		watcher.Go(func() { a.exec.recorder.guard(watch) })
	}
	reply, err := a.promptWithinBudget(turn, activity)
	if err != nil && !isParked(err) && ctx.Err() == nil && turn.Err() != nil {
		err = idleErr
	}
	return reply, err
}

// awaitSilence reports true once the agent has been inactive for limit, and false if ctx ends first.
// It counts as timeouts do, so the time in which awf is stopped or the machine sleeps is no silence.
func awaitSilence(ctx context.Context, shell ports.Shell, activity *activityListener, limit time.Duration) bool {
	for silentChecks := 0; silentChecks < idleChecks; {
		interval, release := shell.WithTimeout(ctx, limit/idleChecks, context.DeadlineExceeded)
		<-interval.Done()
		release()
		if ctx.Err() != nil {
			return false
		}
		if activity.wasActive() {
			silentChecks = 0
		} else {
			silentChecks++
		}
	}
	return true
}
