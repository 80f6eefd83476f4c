package engine

import (
	"cmp"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// checkWaiting refuses an answer to a run that does not wait for it.
func (r *resumption) checkWaiting(request ResumeRequest) error {
	id := run.ShortID(r.exec.recorder.summary.ID)
	switch {
	case request.Answer == nil:
		return nil
	case r.exec.recorder.summary.Status != run.Parked:
		status := r.exec.recorder.summary.Status
		if status == run.Running { // No other process holds it, or it could not have been opened.
			status = run.Interrupted
		}
		return domain.Errorf(domain.BadUsage, "run %s waits for no answer: its status is %s", id, status)
	}
	open := r.exec.recorder.summary.Outcome.Question
	if open.Budget != nil {
		return domain.Errorf(domain.BadUsage, "run %s has stopped at its budget, which no answer raises; resume it with --budget %s",
			id, open.Budget.Raise)
	}
	if request.question != "" && request.question != open.ID() {
		return errOtherQuestion(request.ID, request.question, open)
	}
	return nil
}

// prepareReply keeps an answer until the run comes to its question again.
func (r *resumption) prepareReply(request ResumeRequest) error {
	parked := r.exec.recorder.summary.Outcome
	question := parked.Question
	r.exec.asker.reply = &reply{question: question, text: *request.Answer}
	if request.strict {
		r.keepControls(parked.Controls)
	}
	// A state that is not stopped at would run whatever the answer says.
	if question.Kind == run.BreakpointQuestion && !r.exec.asker.stopsAt(question.State) {
		r.exec.asker.stepping.Store(true)
		r.exec.asker.breakpoints = append(r.exec.asker.breakpoints, question.State)
	}
	if !request.strict {
		return nil
	}
	return r.checkValue(question, *request.Answer)
}

// keepControls goes on with the options under which the run parked, unless others are given now.
func (r *resumption) keepControls(earlier run.Controls) {
	r.exec.options.Permissions = cmp.Or(r.exec.options.Permissions, earlier.Permissions)
	if !r.exec.asker.stepping.Load() {
		r.exec.asker.stepping.Store(earlier.Stepping)
		r.exec.asker.breakpoints = earlier.Breakpoints
	}
}

// checkValue returns why a question does not take a value.
func (r *resumption) checkValue(question *run.Question, value string) error {
	if _, isComment := run.CommentIn(value); isComment && question.Kind != run.ReviewQuestion {
		return errNoReview(question)
	}
	switch question.Kind {
	case run.MessageQuestion:
		return nil
	case run.ReviewQuestion:
		if question.ChosenOption(value) == "" && checkReviewAnswer(question, value) != nil {
			return domain.Errorf(domain.BadUsage, "a review takes yes, no, or --comment with some text for the agent")
		}
		return nil
	case run.AskQuestion:
		if err := checkAskAnswer(question, value); err != nil {
			return domain.Errorf(domain.BadUsage, "%q does not answer %q: %v", display.OneLine(value, 80), question.Title, err)
		}
		return nil
	case run.InputQuestion:
		input := *cmp.Or(workflow.InputsByName(r.exec.workflow.Inputs)[question.Input.Name], question.Input)
		r.exec.secrets.learnInputs([]workflow.Input{input}, domain.Values{input.Name: value})
		if _, err := input.Accept(value, r.exec.project.Files(r.exec.info.Source).Exists); err != nil {
			return domain.Errorf(domain.BadUsage, "input %s: %v", input.Name, err)
		}
		return nil
	}
	if question.ChosenOption(value) == "" {
		return errNoOption(question, value)
	}
	return nil
}
