package engine

import (
	"context"
	"errors"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

const (
	// parkingTime is how long an answer waits for a run that has stopped listening for it to park.
	parkingTime = 10 * time.Second
	// answerPoll is how often it looks meanwhile.
	answerPoll = 20 * time.Millisecond
)

// openQuestion returns the question that a run waits for, whether it is live or parked.
func (e *Engine) openQuestion(id string) (run.OpenQuestion, error) {
	var open run.OpenQuestion
	events, err := e.Journal.Read(id)
	for _, event := range events {
		open.Apply(event)
	}
	return open, err
}

// answerLive binds an answer to the question that is open now, and hands it to the run's process if that waits for it.
// If the result is false without an error, no process holds the run, and a resume must take the answer or refuse it.
func (e *Engine) answerLive(ctx context.Context, request *AnswerRequest) (delivered bool, err error) {
	open, err := e.openQuestion(request.ID)
	if err != nil {
		return false, err
	}
	if open.Question != nil && !request.Given.IsZero() && open.Asked.After(request.Given) {
		return false, errTooLate(request.ID)
	}
	request.Question, err = bindQuestion(request.ID, request.Question, open)
	if err != nil || e.Answers == nil {
		return false, err
	}
	for deadline := time.Now().Add(parkingTime); ; time.Sleep(answerPoll) {
		switch summary, err := e.Journal.Summary(request.ID); {
		case err != nil:
			return false, err
		case summary.Status == run.Parked && !open.Question.IsSame(summary.Outcome.Question):
			return false, errTooLate(request.ID)
		case summary.Status != run.Running:
			return false, nil
		}
		if err := checkLiveQuestion(request, open.Question); err != nil {
			return false, err
		}
		err := e.Answers.Send(ctx, request.ID, run.LiveAnswer{Question: open.Question, Text: []byte(request.Value)})
		if !errors.Is(err, ports.ErrNotAsking) {
			return err == nil, err
		}
		switch now, err := e.openQuestion(request.ID); {
		case err != nil || ctx.Err() != nil:
			return false, errors.Join(err, ctx.Err())
		case !open.Question.IsSame(now.Question):
			return false, errTooLate(request.ID)
		case time.Now().After(deadline):
			return false, domain.Errorf(domain.Busy,
				"run %s takes this answer once its other steps have ended; `awf wait %[1]s` returns then", run.ShortID(request.ID))
		}
	}
}

// checkLiveQuestion refuses an answer that is not for the open question of a live run.
func checkLiveQuestion(request *AnswerRequest, open *run.Question) error {
	id := run.ShortID(request.ID)
	switch {
	case open == nil:
		return domain.Errorf(domain.BadUsage, "this answer does not count: run %s is running, and waits for no answer now", id)
	case open.ID() != request.Question:
		return errOtherQuestion(request.ID, request.Question, open)
	case open.Kind == run.FormQuestion:
		return domain.Errorf(domain.BadUsage, "run %s waits for a form, which only its editor can fill in", id)
	}
	return nil
}
