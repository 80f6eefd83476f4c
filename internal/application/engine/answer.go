package engine

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// AnswerRequest answers the one question that a run waits for.
type AnswerRequest struct {
	// ID is the run's full id, not a prefix.
	ID string
	// Value is the answer as it was typed, or a run.CommentAnswer.
	Value string
	// Question, if set, is the ID of the question that Value is meant for. Its path will do if only one text was ever asked there.
	Question string
	// Given, if set, is when the user gave the answer. It counts for no question that was asked later.
	Given time.Time
	// Inputs give the values of the run's secrets.
	Inputs domain.Values
	// Here is as in ResumeRequest.
	Here string
	Options
}

// Answer gives a run its answer. A value that the question does not take is an error, and leaves the run as it was.
// A parked run goes on. A live one gets the answer in its own process, and the report has the status Running.
func (e *Engine) Answer(ctx context.Context, request AnswerRequest) (*Report, error) {
	for deadline := time.Now().Add(parkingTime); ; {
		if delivered, err := e.answerLive(ctx, &request); err != nil {
			return nil, err
		} else if delivered {
			return &Report{ID: request.ID, Outcome: run.Outcome{Status: run.Running}}, nil
		}
		report, err := e.Resume(ctx, ResumeRequest{
			ID: request.ID, Inputs: request.Inputs, Here: request.Here, Options: request.Options,
			Answer: &request.Value, question: request.Question, strict: true,
		})
		// The process that holds the run is still parking it, or has just got another answer. The next round tells which.
		if err == nil || domain.KindOf(err) != domain.Busy || e.Answers == nil || time.Now().After(deadline) {
			return report, err
		}
	}
}

// reply is an answer that was typed after its question had parked the run.
type reply struct {
	question *run.Question
	text     string
	// taken is set once the run has come to the question.
	taken atomic.Bool
}

// takeReply returns the typed answer, once, if it is for this very question. For a choice it must name an option.
func (a *asker) takeReply(question *run.Question) (string, bool) {
	given := a.reply
	if given == nil || given.question.Path != question.Path || given.taken.Swap(true) {
		return "", false
	}
	if given.question.Digest != question.Digest {
		asker := cmp.Or(question.State, "the workflow")
		a.recorder.warn(runPath, "what %s would run has changed since it asked, so the answer does not count", asker)
		return "", false
	}
	if question.Kind == run.AskQuestion && given.question.ID() != question.ID() {
		a.recorder.warn(runPath, "the question of %s has changed since it was asked, so the answer does not count", question.State)
		return "", false
	}
	switch question.Kind {
	case run.InputQuestion, run.MessageQuestion, run.AskQuestion:
		return given.text, true
	case run.ReviewQuestion:
		return question.ReviewAnswer(given.text), true
	}
	option := question.ChosenOption(given.text)
	if option == "" {
		question.Problem = "Answer yes or no."
	}
	return option, option != ""
}
