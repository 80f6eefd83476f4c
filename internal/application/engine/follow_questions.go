package engine

import (
	"context"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// prompt is a question that a follower has put to its front end, while events keep coming.
type prompt struct {
	cancel context.CancelFunc
	// result gets the reply, and is closed after it.
	result chan promptReply
}

type promptReply struct {
	text string
	err  error
}

// replies returns a channel that never delivers if there is no prompt.
func (p *prompt) replies() <-chan promptReply {
	if p == nil {
		return nil
	}
	return p.result
}

func (f *follower) ask(ctx context.Context, question *run.Question) {
	ctx, cancel := context.WithCancel(ctx)
	result := make(chan promptReply, 1)
	f.asked = question
	f.prompt = &prompt{cancel: cancel, result: result}
	go func() {
		defer close(result)
		text, err := f.Frontend.Ask(ctx, question)
		result <- promptReply{text, err}
	}()
}

// withdraw takes the question from the front end. If that has just answered it, it is told that the answer came too late.
func (f *follower) withdraw() {
	if f.prompt == nil {
		return
	}
	f.prompt.cancel()
	if reply, unread := <-f.prompt.result; unread && reply.err == nil {
		f.report(errTooLate(f.ID))
	}
	f.prompt = nil
}

// answer gives the run the front end's answer. A parked run goes on detached.
func (f *follower) answer(ctx context.Context, question *run.Question, text string) error {
	request := AnswerRequest{ID: f.ID, Value: text, Question: question.ID(), Given: f.open.Asked, Inputs: f.Inputs, Options: f.Options}
	request.Detach = true
	_, err := f.engine.Answer(ctx, request)
	return err
}

// askParked puts a parked run's question to the front end, and reports whether the run has gone on, by this answer or another.
func (f *follower) askParked(ctx context.Context) (moved bool, err error) {
	question := *f.last.Outcome.Question
	if question.Kind == run.BudgetQuestion {
		return false, nil
	}
	f.ask(ctx, &question)
	defer f.withdraw()
	ticker := time.NewTicker(followPoll)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if moved, err := f.hasMoved(); moved || err != nil {
				return moved, err
			}
		case reply := <-f.prompt.replies():
			f.withdraw()
			if reply.err != nil {
				return false, nil
			}
			refusal := f.answer(ctx, &question, reply.text)
			if moved, _ := f.hasMoved(); moved {
				f.report(refusal)
				return true, nil
			}
			if refusal == nil || !question.TakesText() || domain.KindOf(refusal) != domain.BadUsage {
				return false, refusal
			}
			f.report(refusal)
			question.Problem = "Give another answer."
			f.ask(ctx, &question)
		}
	}
}
