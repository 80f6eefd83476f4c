package engine

import (
	"cmp"
	"sync/atomic"

	"awf/internal/domain/run"
)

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
