package engine

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// AnswerRequest answers the one question that a parked run names, and continues the run.
type AnswerRequest struct {
	// ID is whole.
	ID    string
	Value string
	// Question, if set, is the path of the question that Value is meant for.
	Question run.Path
	// Inputs give the values of the run's secrets.
	Inputs domain.Values
	// Here is as in ResumeRequest.
	Here string
	Options
}

// Answer gives a parked run its answer. A value that the question does not take is an error, and leaves the run as it was.
func (e *Engine) Answer(ctx context.Context, request AnswerRequest) (*Report, error) {
	return e.Resume(ctx, ResumeRequest{
		ID: request.ID, Inputs: request.Inputs, Here: request.Here, Options: request.Options,
		Answer: &request.Value, question: request.Question, strict: true,
	})
}

// reply is an answer that was typed after its question had parked the run.
type reply struct {
	question *run.Question
	text     string
	// taken is set once the run has come to the question.
	taken atomic.Bool
}

// checkWaiting refuses an answer to a run that does not wait for it.
func (r *execution) checkWaiting(request ResumeRequest) error {
	id := run.ShortID(r.summary.ID)
	switch {
	case request.Answer == nil:
		return nil
	case r.summary.Status != run.Parked:
		status := r.summary.Status
		if status == run.Running { // No other process holds it, or it could not have been opened.
			status = run.Interrupted
		}
		return domain.Errorf(domain.BadUsage, "run %s waits for no answer: its status is %s", id, status)
	}
	open := r.summary.Outcome.Question
	if request.question != "" && request.question != open.Path {
		return domain.Errorf(domain.BadUsage, "run %s does not wait at %s, but at %s: %s", id, request.question, open.Path, open.Title)
	}
	return nil
}

// prepareReply keeps an answer until the run comes to its question again.
func (r *execution) prepareReply(request ResumeRequest) error {
	parked := r.summary.Outcome
	question := parked.Question
	r.reply = &reply{question: question, text: *request.Answer}
	if request.strict {
		r.keepControls(parked.Controls)
	}
	// A state that is not stopped at would run whatever the answer says.
	if question.Kind == run.BreakpointQuestion && !r.stopsAt(question.State) {
		r.stepping.Store(true)
		r.options.Breakpoints = append(r.options.Breakpoints, question.State)
	}
	if !request.strict {
		return nil
	}
	return r.checkValue(question, *request.Answer)
}

// controls returns the options that are to hold after an answer too.
func (r *execution) controls() run.Controls {
	controls := run.Controls{Permissions: r.options.Permissions, Stepping: r.stepping.Load()}
	if controls.Stepping {
		controls.Breakpoints = r.options.Breakpoints
	}
	return controls
}

// keepControls goes on with the options under which the run parked, unless others are given now.
func (r *execution) keepControls(earlier run.Controls) {
	r.options.Permissions = cmp.Or(r.options.Permissions, earlier.Permissions)
	if !r.stepping.Load() {
		r.stepping.Store(earlier.Stepping)
		r.options.Breakpoints = earlier.Breakpoints
	}
}

// checkValue returns why a question does not take a value.
func (r *execution) checkValue(question *run.Question, value string) error {
	switch question.Kind {
	case run.MessageQuestion:
		return nil
	case run.InputQuestion:
		input := *cmp.Or(workflow.InputsByName(r.workflow.Inputs)[question.Input.Name], question.Input)
		r.learnSecrets([]workflow.Input{input}, domain.Values{input.Name: value})
		if _, err := input.Accept(value, r.project.Files(r.info.Source).Exists); err != nil {
			return domain.Errorf(domain.BadUsage, "input %s: %v", input.Name, err)
		}
		return nil
	}
	if chosenOption(question, value) == "" {
		return domain.Errorf(domain.BadUsage, "%q does not answer %q; the answers are %s",
			display.OneLine(value, 80), question.Title, strings.Join(question.Answers(), ", "))
	}
	return nil
}

// chosenOption returns the ID of the option that a typed answer names, or "".
func chosenOption(question *run.Question, text string) string {
	switch word := strings.ToLower(strings.Trim(text, " .!\r\n")); word {
	case "y", "yes":
		return question.FirstOption(run.AllowOnce)
	case "n", "no":
		return question.FirstOption(run.RejectOnce)
	default:
		return question.Option(word).ID
	}
}

// takeReply returns the typed answer, once, if it is for this very question. For a choice it must name an option.
func (r *execution) takeReply(question *run.Question) (string, bool) {
	given := r.reply
	if given == nil || given.question.Path != question.Path || given.taken.Swap(true) {
		return "", false
	}
	if given.question.Digest != question.Digest {
		r.warn("", "what %s would run has changed since it asked, so the answer does not count", question.State)
		return "", false
	}
	if question.Kind == run.InputQuestion || question.Kind == run.MessageQuestion {
		return given.text, true
	}
	option := chosenOption(question, given.text)
	if option == "" {
		question.Problem = "Answer yes or no."
	}
	return option, option != ""
}
