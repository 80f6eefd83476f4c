package application

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"awf/internal/domain"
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
type parked struct{ question *domain.Question }

func (p *parked) Error() string { return "waiting for an answer: " + p.question.Title }

func isParked(err error) bool {
	_, ok := errors.AsType[*parked](err)
	return ok
}

// reply is an answer that was typed after its question had parked the run.
type reply struct {
	question *domain.Question
	text     string
}

// ask is the one way in which a run learns a person's decision. accept, if set, refuses a wrong answer, which is asked for again.
func (r *run) ask(ctx context.Context, question *domain.Question, accept func(string) error) (*domain.Answer, error) {
	if answer := r.past.answer(question.Path); answer != nil && answer.Shown == question.Digest && isReplayed(question, answer) {
		return answer, nil
	}
	select {
	case r.asking <- struct{}{}:
		defer func() { <-r.asking }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if question.Kind == domain.ApprovalQuestion && r.options.Yes {
		return r.settle(question, approveOption, byYes, false), nil
	}
	if text, typed := r.takeReply(question); typed && accepts(accept, question, text) {
		return r.settle(question, text, byUser, false), nil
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
func accepts(accept func(string) error, question *domain.Question, text string) bool {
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
func isReplayed(question *domain.Question, answer *domain.Answer) bool {
	stopped := question.Kind == domain.BreakpointQuestion && answer.Text == stopOption
	return question.Kind != domain.PermissionQuestion && !stopped
}

func (r *run) askFrontend(ctx context.Context, question *domain.Question) (string, error) {
	r.emit(domain.Event{Kind: domain.Asked, Path: question.Path, Question: question})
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

// takeReply returns the typed answer, once, if it is for this very question. For a choice it must name an option.
func (r *run) takeReply(question *domain.Question) (string, bool) {
	given := r.reply
	if given == nil || given.question.Path != question.Path || given.question.Digest != question.Digest {
		return "", false
	}
	r.reply = nil
	if question.Kind == domain.InputQuestion || question.Kind == domain.MessageQuestion {
		return given.text, true
	}
	switch word := strings.ToLower(strings.Trim(given.text, " .!")); {
	case word == "y" || word == "yes":
		return question.FirstOption(domain.AllowOnce), true
	case word == "n" || word == "no":
		return question.FirstOption(domain.RejectOnce), true
	case question.Option(word).ID != "":
		return word, true
	}
	question.Problem = "Answer yes or no."
	return "", false
}

// settle records an answer, with its question unless this life has shown that already.
func (r *run) settle(question *domain.Question, text, by string, asked bool) *domain.Answer {
	answer := &domain.Answer{Text: text, By: by, Allowed: question.Option(text).Allows(), Shown: question.Digest}
	event := domain.Event{Kind: domain.Answered, Path: question.Path, Answer: answer}
	if !asked {
		event.Question = question
	}
	r.emit(event)
	return answer
}
