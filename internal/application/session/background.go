package session

import (
	"cmp"
	"context"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
)

// watchDetached shows the execution that the engine has just handed to a process of its own. Any other result is passed on.
func (t *turn) watchDetached(report *engine.Report, err error) (*engine.Report, error) {
	if err != nil || report.Status != run.Running {
		return report, err
	}
	t.session.outputMu.Lock()
	if t.mark == nil {
		t.mark = &run.Mark{ID: report.ID}
	}
	t.mark.Detached = true
	t.storeMark()
	t.session.outputMu.Unlock()
	return t.followMark()
}

// rejoinCommand is /resume for a run that is still running.
func (t *turn) rejoinCommand(id string, message slash.Message) (*engine.Report, error) {
	if inputs, words, _ := message.Arguments(); len(inputs) > 0 || len(words) > 1 || strings.HasPrefix(cmp.Or(words...), "-") {
		return nil, domain.Errorf(domain.Busy, "run %s is still running, so it takes no inputs or options; /resume alone follows it", run.ShortID(id))
	}
	return t.remember(t.rejoin(id))
}

// rejoin follows a run that another process holds, from the start of its latest execution.
func (t *turn) rejoin(id string) (*engine.Report, error) {
	events, err := t.manager.runs.Events(id)
	if err != nil {
		return nil, err
	}
	t.session.outputMu.Lock()
	t.mark = &run.Mark{ID: id, From: engine.LatestExecution(events), Detached: true}
	t.session.outputMu.Unlock()
	if id == t.memory.lastRun {
		return t.followMark() // The thread has this run already, and a replay shows it to its end.
	}
	t.release()
	return t.watchDetached(&engine.Report{ID: id, Outcome: run.Outcome{Status: run.Running}}, nil)
}

// followMark follows the run that the turn's mark names, from the first event that the turn has not shown.
// Only the user's cancel stops the run. Any other end of the turn leaves it running.
func (t *turn) followMark() (*engine.Report, error) {
	t.session.outputMu.Lock()
	mark, shown := *t.mark, t.shown
	t.session.outputMu.Unlock()

	following, leave := context.WithCancel(context.Background())
	defer leave()
	handled := make(chan struct{})
	stop := context.AfterFunc(t.ctx, func() {
		defer close(handled)
		if !t.isCancelledByUser() {
			leave()
			return
		}
		// An error means that the run has ended meanwhile, which the follower finds too.
		_ = t.manager.engine.Cancel(context.Background(), mark.ID)
	})
	frontend := &detachedFrontend{turn: t}
	request := engine.FollowRequest{
		ID: mark.ID, From: mark.From + shown, Inputs: t.secretInputs, Options: t.options(slash.Message{}),
		Showing: func(index int) { frontend.index = index },
		Refused: func(reason error) { t.say(t.manager.replies.NotRun(reason)) },
	}
	request.Frontend = frontend
	report, err := t.manager.engine.Follow(following, request)
	if !stop() {
		<-handled
	}
	return report, err
}

// keepSecretInputs notes which of a command's inputs are secrets. A detached run parks even for a question that
// a button answers at once, and needs them again to go on.
func (t *turn) keepSecretInputs(inputs domain.Values) {
	t.secretInputs = domain.Values{}
	for name, value := range inputs {
		if text := domain.Format(value); t.session.secrets.Redact(text) != text {
			t.secretInputs[name] = value
		}
	}
}

func (t *turn) isCancelledByUser() bool {
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	return t.releasesParked
}

// detachedFrontend shows a followed run. All its executions stand under the turn's one mark in the thread.
type detachedFrontend struct {
	*turn
	// index is the place in the journal of the event that is shown next.
	index int
}

// Show implements ports.Frontend.
func (f *detachedFrontend) Show(event run.Event) {
	f.session.outputMu.Lock()
	defer f.session.outputMu.Unlock()
	f.shown = f.index + 1 - f.mark.From
	if current, _ := f.session.currentView(); current != nil {
		current.editor.Show(f.session.info.ID, event)
	}
}

// followAfterLoad begins a turn that follows the thread's last run, if that is detached and still running, and else returns nil.
// The turn counts the run's events so far as shown, which is left to the caller. The caller holds outputMu.
func (s *session) followAfterLoad(entries []run.ThreadEntry) *turn {
	var mark *run.Mark
	for _, entry := range entries {
		if entry.Run != nil && !entry.Run.Chat {
			mark = entry.Run
		}
	}
	if mark == nil || !mark.Detached {
		return nil
	}
	if summary, err := s.manager.runs.Summary(mark.ID); err != nil || summary.Status != run.Running {
		return nil
	}
	events, err := s.manager.runs.Events(mark.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.turn.running() {
		return nil
	}
	t, _ := s.begin(nil)
	t.unprompted = true
	t.mark = mark
	t.shown = len(events) - mark.From
	go func() {
		var result TurnResult
		defer t.end(&result)
		var err error
		if result.Run, err = t.remember(t.followMark()); err != nil {
			t.say(t.manager.replies.NotRun(err))
		}
	}()
	return t
}
