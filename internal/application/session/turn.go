package session

import (
	"context"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// turn is the work on one prompt. It is the front end of the run that the prompt starts or resumes.
type turn struct {
	manager *Manager
	session *session
	// memory is the session's. The turn may use it without a lock once the turn before has ended.
	memory *memory

	ctx    context.Context
	cancel context.CancelFunc
	// done is closed when the work has ended.
	done chan struct{}
	// answered, if set, is closed when the editor has been sent the response.
	answered <-chan struct{}
	mode     run.Mode
	// releasesParked is set by the user's cancel, which also ends a parked run. The session's mu guards it.
	releasesParked bool
	// unprompted is set for the turn that follows a detached run after a load. It gives way to the next prompt.
	unprompted bool

	// mark points to the execution that the turn shows, and shown counts its events so far. The session's outputMu guards both.
	mark  *run.Mark
	shown int
	// secretInputs are given again to each execution of a detached run that an answer in this turn starts.
	secretInputs domain.Values
	// failure is why the prompt failed, if no run's report says so.
	failure domain.ErrorKind
	// storeErr is why the thread could not be written.
	storeErr error
}

func (t *turn) running() bool {
	if t == nil {
		return false
	}
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

// begin makes a new turn the latest, and returns it with the one before. The caller holds mu.
func (s *session) begin(answered <-chan struct{}) (next, previous *turn) {
	next = &turn{manager: s.manager, session: s, memory: &s.memory, done: make(chan struct{}), answered: answered, mode: s.mode}
	next.ctx, next.cancel = context.WithCancel(context.Background())
	previous = s.turn
	s.turn = next
	return next, previous
}

// prompt runs one turn to its end.
func (s *session) prompt(request PromptRequest) (result TurnResult, err error) {
	s.mu.Lock()
	if s.view == nil || s.view.editor != request.Editor {
		// A bridge that has loaded the session since, and found no turn, sends the prompt again.
		s.mu.Unlock()
		return TurnResult{}, domain.Errorf(domain.NotFound, "the session has moved to another connection")
	}
	if s.turn.running() && s.turn.unprompted {
		s.turn.cancel()
	}
	if s.turn.running() && s.turn.ctx.Err() == nil {
		s.mu.Unlock()
		return TurnResult{}, domain.Errorf(domain.Busy, "a prompt is still running in this session; cancel it or wait for it")
	}
	t, previous := s.begin(request.Answered)
	s.mu.Unlock()
	defer t.end(&result)
	if request.Admitted != nil {
		request.Admitted()
	}
	previous.wait()
	s.memory.prompts++
	result.Run, err = t.respond(request)
	if err != nil && !engine.IsCrash(err) {
		t.say(t.manager.replies.NotRun(err))
		t.failure = domain.KindOf(err)
		// A person reads the reason in the chat; a program needs it as an error.
		if request.Workflow == "" {
			err = nil
		}
	}
	if t.storeErr != nil {
		t.say(t.manager.replies.ThreadNotSaved(t.storeErr))
	}
	return result, err
}

// wait returns when the turn, which may be nil, has ended and its response is out.
func (t *turn) wait() {
	if t != nil {
		<-t.done
		if t.answered != nil {
			<-t.answered
		}
	}
}

// end closes the turn. A cancel that comes before this point is this turn's; a later one finds the session idle.
func (t *turn) end(result *TurnResult) {
	defer t.cancel()
	_ = t.session.present(run.ThreadEntry{}, func(editor ports.Editor) { editor.Settle(t.session.info.ID) })
	t.session.mu.Lock()
	for t.releasesParked && t.memory.parked != nil {
		t.session.mu.Unlock()
		if result.Run != nil && result.Run.Status == run.Parked {
			cancelled := run.Outcome{Status: run.Cancelled, ExitStatus: domain.ExitInterrupted}
			result.Run = &engine.Report{ID: result.Run.ID, Outcome: cancelled}
		}
		t.release()
		t.session.mu.Lock()
	}
	defer t.session.mu.Unlock()
	result.Cancelled = t.ctx.Err() != nil || result.Run != nil && result.Run.Status == run.Cancelled
	result.Error = t.failure
	t.memory.lastResult = *result
	close(t.done)
	t.session.retireIfIdle()
}

// cancel is the user's cancel. It ends the running turn, and also a run that is parked.
func (s *session) cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.turn.running() {
		s.memory.choices = nil
		if s.memory.parked == nil {
			return
		}
		// Ending a parked run takes time, so it is a turn of its own, for which the next prompt waits.
		t, previous := s.begin(nil)
		go func() {
			previous.wait()
			t.end(&TurnResult{})
		}()
	}
	s.turn.releasesParked = true
	s.turn.cancel()
}

// stop cancels the turn and waits for its end. A parked run stays parked.
func (s *session) stop() {
	s.mu.Lock()
	t := s.turn
	s.mu.Unlock()
	if t != nil {
		t.cancel()
		<-t.done
	}
}

// follow waits until no turn runs, and returns the latest result and the number of prompts.
func (s *session) follow(ctx context.Context) (TurnResult, int, error) {
	for {
		s.mu.Lock()
		t := s.turn
		if !t.running() {
			defer s.mu.Unlock()
			return s.memory.lastResult, s.memory.prompts, nil
		}
		s.mu.Unlock()
		select {
		case <-t.done:
		case <-ctx.Done():
			return TurnResult{}, 0, ctx.Err()
		}
	}
}

// release stops waiting for an answer to the parked run. The run ends as cancelled, unless it was resumed elsewhere.
func (t *turn) release() {
	parked := t.memory.parked
	if parked == nil {
		return
	}
	t.memory.parked = nil
	t.record(run.ThreadEntry{Released: true}, nil)
	if summary, err := t.manager.runs.Summary(parked.ID); err == nil && summary.Status == run.Parked {
		_ = t.manager.engine.Abandon(parked.ID) // At worst the run stays parked, and can be resumed.
	}
}

// record stores and shows an entry. A failure to store it is reported at the end of the turn.
func (t *turn) record(entry run.ThreadEntry, show func(ports.Editor)) {
	if err := t.session.present(entry, show); err != nil {
		t.storeErr = err
	}
}

// storeMark notes in the thread which execution the turn shows. The caller holds the session's outputMu.
func (t *turn) storeMark() {
	if err := t.session.store(run.ThreadEntry{Run: t.mark}); err != nil {
		t.storeErr = err
	}
}

// say masks, stores and shows the text of a reply.
func (t *turn) say(text string) {
	text = t.redact(text)
	t.record(run.ThreadEntry{Reply: text}, func(editor ports.Editor) { editor.Say(t.session.info.ID, text) })
}
