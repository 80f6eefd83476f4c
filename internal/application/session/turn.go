package session

import (
	"context"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
	"awf/internal/text/markdown"
)

// turn is the work on one prompt. It is the front end of the run that the prompt starts or resumes.
type turn struct {
	*session
	ctx    context.Context
	cancel context.CancelFunc
	// done is closed when the work has ended; answered, if set, when the editor has been told.
	done     chan struct{}
	answered <-chan struct{}
	mode     run.Mode
	// releases is set by a user's cancel, which also lets go of a parked run. mu guards it.
	releases bool

	// mark is the life that the turn shows, and shown counts its events so far. showing guards them.
	mark  *run.Mark
	shown int
	// failure is why the prompt failed, if no run tells.
	failure domain.ErrorKind
	// unstored is why the thread could not be written.
	unstored error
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

// begin makes a new turn the latest, and returns it with the one before. It needs mu.
func (s *session) begin(answered <-chan struct{}) (next, previous *turn) {
	next = &turn{session: s, done: make(chan struct{}), answered: answered, mode: s.mode}
	next.ctx, next.cancel = context.WithCancel(context.Background())
	previous, s.turn = s.turn, next
	return next, previous
}

func (s *session) prompt(request PromptRequest) (result TurnResult, err error) {
	s.mu.Lock()
	if s.view == nil || s.view.editor != request.Editor {
		// A bridge that has loaded the session since, and found no turn, sends the prompt again.
		s.mu.Unlock()
		return TurnResult{}, domain.Errorf(domain.NotFound, "the session has moved to another connection")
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
	s.prompts++
	result.Run, err = t.respond(request)
	if err != nil && !engine.IsCrash(err) {
		t.say(describeError(err))
		t.failure = domain.KindOf(err)
		// A person reads the reason in the chat; a program needs it as an error.
		if request.Workflow == "" {
			err = nil
		}
	}
	if t.unstored != nil {
		t.say("**This thread is not being saved:** " + markdown.Lines(t.unstored.Error()))
	}
	return result, err
}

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
	_ = t.present(run.ThreadEntry{}, func(editor ports.Editor) { editor.Settle(t.info.ID) })
	t.mu.Lock()
	for t.releases && t.waiting != nil {
		t.mu.Unlock()
		if result.Run != nil && result.Run.Status == run.Parked {
			result.Run = &engine.Report{ID: result.Run.ID, Outcome: run.Outcome{Status: run.Cancelled, ExitStatus: domain.ExitInterrupted}}
		}
		t.release()
		t.mu.Lock()
	}
	defer t.mu.Unlock()
	result.Cancelled = t.ctx.Err() != nil || result.Run != nil && result.Run.Status == run.Cancelled
	result.Error = t.failure
	t.last = *result
	close(t.done)
	t.retireIfIdle()
}

func (s *session) cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.turn.running() {
		if s.choices = nil; s.waiting == nil {
			return
		}
		// Letting go takes time, so it is a turn of its own, for which the next prompt waits.
		t, previous := s.begin(nil)
		go func() {
			previous.wait()
			t.end(&TurnResult{})
		}()
	}
	s.turn.releases = true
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

func (s *session) follow(ctx context.Context) (TurnResult, int, error) {
	for {
		s.mu.Lock()
		t := s.turn
		if !t.running() {
			defer s.mu.Unlock()
			return s.last, s.prompts, nil
		}
		s.mu.Unlock()
		select {
		case <-t.done:
		case <-ctx.Done():
			return TurnResult{}, 0, ctx.Err()
		}
	}
}

// release lets go of the parked run, which ends as cancelled unless somebody has taken it up elsewhere.
func (t *turn) release() {
	waiting := t.waiting
	if t.waiting = nil; waiting == nil {
		return
	}
	t.record(run.ThreadEntry{Released: true}, nil)
	if summary, err := t.Engine.Journal.Summary(waiting.ID); err == nil && summary.Status == run.Parked {
		_ = t.Engine.Abandon(waiting.ID) // At worst the run stays parked, and can be resumed.
	}
}

func (t *turn) record(entry run.ThreadEntry, show func(ports.Editor)) {
	if err := t.present(entry, show); err != nil {
		t.unstored = err
	}
}

// say adds a paragraph of Markdown.
func (t *turn) say(text string) {
	text = t.Engine.EnvironmentSecrets().Redact(t.given.Redact(text))
	t.record(run.ThreadEntry{Reply: text}, func(editor ports.Editor) { editor.Say(t.info.ID, text) })
}
