package engine

import (
	"context"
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
