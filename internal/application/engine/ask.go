package engine

import (
	"cmp"
	"context"
	"errors"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// maxReview is how much of a command, prompt or diff a question shows.
const maxReview = 64 << 10

// Who settled a question.
const (
	byUser   = "user"
	byYes    = "--yes"
	byPolicy = "policy"
	byNobody = "nobody"
)

// The IDs of the options of approvals and breakpoints.
const (
	approveOption  = "approve"
	rejectOption   = "reject"
	runOption      = "run"
	skipOption     = "skip"
	continueOption = "continue"
	stopOption     = "stop"
)

// parked unwinds a run that waits for an answer.
type parked struct{ question *run.Question }

func (p *parked) Error() string { return "waiting for an answer: " + p.question.Title }

func isParked(err error) bool {
	_, ok := errors.AsType[*parked](err)
	return ok
}

// ask is the one way in which a run learns a person's decision. accept, if set, refuses a wrong answer, which is asked for again.
func (r *execution) ask(ctx context.Context, question *run.Question, accept func(string) error) (*run.Answer, error) {
	if answer := r.past.answer(question.Path); answer != nil && answer.Shown == question.Digest && isReplayed(question, answer) {
		return answer, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// An answer that is given already does not wait for the question of another branch.
	if text, typed := r.takeReply(question); typed && accepts(accept, question, text) {
		return r.settle(question, text, byUser, false), nil
	}
	select {
	case r.asking <- struct{}{}:
		defer func() { <-r.asking }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if question.Trust != "" && r.Trust.Has(question.Trust) { // Another branch has asked meanwhile.
		return r.settle(question, approveOption, byUser, false), nil
	}
	if question.Kind == run.ApprovalQuestion && question.Trust == "" && r.options.Yes {
		return r.settle(question, approveOption, byYes, false), nil
	}
	for {
		text, err := r.askFrontend(ctx, question)
		if err != nil {
			return nil, err
		}
		if accepts(accept, question, text) {
			return r.settle(question, text, byUser, true), nil
		}
	}
}

// accepts reports whether an answer will do. If not, the question says why when it is asked again.
func accepts(accept func(string) error, question *run.Question, text string) bool {
	if accept == nil {
		return true
	}
	err := accept(text)
	if err != nil {
		question.Problem = err.Error()
	}
	return err == nil
}

// isReplayed reports whether an answer still holds in a later life. An agent asks anew, and a stop is over once resumed.
func isReplayed(question *run.Question, answer *run.Answer) bool {
	stopped := question.Kind == run.BreakpointQuestion && answer.Text == stopOption
	return question.Kind != run.PermissionQuestion && !stopped
}

func (r *execution) askFrontend(ctx context.Context, question *run.Question) (string, error) {
	r.emit(run.Event{Kind: run.Asked, Path: question.Path, Question: question})
	text, err := r.options.Frontend.Ask(ctx, r.redact().Question(question))
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, ports.ErrNoAnswer):
		return "", &parked{question}
	case errors.Is(err, context.Canceled):
		r.stop(context.Canceled)
	case err != nil:
		r.abort(err)
	default:
		return text, nil
	}
	return "", cmp.Or(context.Cause(ctx), err)
}

// settle records an answer, with its question unless this life has shown that already.
func (r *execution) settle(question *run.Question, text, by string, asked bool) *run.Answer {
	answer := &run.Answer{Text: text, By: by, Allowed: question.Option(text).Allows(), Shown: question.Digest}
	event := run.Event{Kind: run.Answered, Path: question.Path, Answer: answer}
	if !asked {
		event.Question = question
	}
	r.emit(event)
	return answer
}
