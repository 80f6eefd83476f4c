package engine

import (
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// errOtherQuestion refuses an answer that is meant for another question than the open one.
func errOtherQuestion(runID, meant string, open *run.Question) error {
	return domain.Errorf(domain.BadUsage, "run %s does not wait at %s, but at %s: %s\n`awf status %[1]s` shows what it asks now",
		run.ShortID(runID), meant, open.ID(), open.Title)
}

// errNoReview refuses a comment as the answer to a question that is no review.
func errNoReview(question *run.Question) error {
	return domain.Errorf(domain.BadUsage, "only a review takes a comment, and the run waits for another answer: %s", question.Title)
}

// errNoOption refuses an answer that names none of a question's options.
func errNoOption(question *run.Question, typed string) error {
	return domain.Errorf(domain.BadUsage, "%q does not answer %q; the answers are %s",
		display.OneLine(typed, 80), question.Title, strings.Join(question.Answers(), ", "))
}

// errTooLate refuses an answer whose question is no longer open.
func errTooLate(id string) error {
	return domain.Errorf(domain.BadUsage,
		"this answer does not count: run %s has got another one first, or no longer asks that question", run.ShortID(id))
}
