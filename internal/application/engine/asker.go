package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"awf/internal/application/engine/replay"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// maxReview is how much of a command, prompt or diff a question shows.
const maxReview = 64 << 10

// The values of Answer.By, which say who answered a question.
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

// yesOrNo returns the options of an approval or a review, with these labels.
func yesOrNo(yes, no string) []run.Option {
	return []run.Option{{ID: approveOption, Label: yes, Kind: run.AllowOnce}, {ID: rejectOption, Label: no, Kind: run.RejectOnce}}
}

// parked is the error that unwinds a run which waits for an answer.
type parked struct {
	question *run.Question
	// budget is the one that the question is about, or nil.
	budget *allowance
}

func (p *parked) Error() string { return "waiting for an answer: " + p.question.Title }

func isParked(err error) bool {
	_, ok := errors.AsType[*parked](err)
	return ok
}

// asker puts an execution's questions and forms to the user, one at a time, and records the answers.
type asker struct {
	frontend ports.Frontend
	// forms is nil if the front end cannot show a form.
	forms ports.Forms
	trust ports.Trust
	// answers is nil if no other process can answer, and detached unless this is the process of a detached run.
	answers  ports.Answers
	detached *notifier
	// yes answers every approve key and every review.
	yes bool

	history  *replay.History
	recorder *recorder
	secrets  *runSecrets

	// reply is the user's answer to the question on which the last execution parked, or nil.
	reply *reply
	// stepping asks before each state or, if there are breakpoints, before those.
	stepping    atomic.Bool
	breakpoints []string
	// asking lets one question through at a time.
	asking chan struct{}
}

func newAsker(options Options, trust ports.Trust, history *replay.History, recorder *recorder, secrets *runSecrets) *asker {
	a := &asker{
		frontend: options.Frontend, forms: options.Forms, trust: trust, yes: options.Yes, breakpoints: options.Breakpoints,
		detached: options.detached, history: history, recorder: recorder, secrets: secrets, asking: make(chan struct{}, 1),
	}
	a.stepping.Store(options.Stepping || len(options.Breakpoints) > 0)
	return a
}

// ask returns the answer to a question: the recorded one, the one that came with the resume, or the front end's.
// accept, if set, refuses a wrong answer, which is asked for again. If nobody can answer, the error is a *parked.
func (a *asker) ask(ctx context.Context, question *run.Question, accept func(string) error) (*run.Answer, error) {
	if answer := a.history.Answer(question.Path); answer != nil && answer.Shown == question.Digest && isReplayed(question, answer) {
		return answer, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	question.Fingerprint = a.fingerprint(question)
	// An answer that is given already does not wait for the question of another branch.
	if text, typed := a.takeReply(question); typed && accepts(accept, question, text) {
		return a.recordAnswer(question, text, byUser, false), nil
	}
	if a.detached != nil {
		defer a.detached.activity.addQuestion(question.Path)()
	}
	select {
	case a.asking <- struct{}{}:
		defer func() { <-a.asking }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if question.Trust != "" && a.trust.Has(question.Trust) { // Another branch has asked meanwhile.
		return a.recordAnswer(question, approveOption, byUser, false), nil
	}
	if question.IsYesOrNo() && question.Trust == "" && a.yes {
		return a.recordAnswer(question, approveOption, byYes, false), nil
	}
	return a.askUntilAccepted(ctx, question, accept)
}

// askUntilAccepted takes the first answer that will do, from the front end or from another process.
func (a *asker) askUntilAccepted(ctx context.Context, question *run.Question, accept func(string) error) (*run.Answer, error) {
	box := a.openInbox(question, accept)
	defer box.close()
	for {
		text, err := a.askFrontend(ctx, question, box)
		if err != nil {
			return nil, err
		}
		if accepts(accept, question, text) {
			return a.recordAnswer(question, text, byUser, true), nil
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

// isReplayed reports whether a recorded answer still counts in a later execution.
// A permission does not, because the agent asks again. Nor does "stop" at a breakpoint, which the resume overrules.
func isReplayed(question *run.Question, answer *run.Answer) bool {
	stopped := question.Kind == run.BreakpointQuestion && answer.Text == stopOption
	return question.Kind != run.PermissionQuestion && !stopped
}

func (a *asker) askFrontend(ctx context.Context, question *run.Question, box *inbox) (string, error) {
	a.recorder.emit(run.Event{Kind: run.Asked, Path: question.Path, Question: question})
	text, err := box.ask(ctx)
	switch {
	case ctx.Err() != nil && !box.isFilled():
	case errors.Is(err, ports.ErrNoAnswer):
		return "", &parked{question: question}
	case errors.Is(err, context.Canceled):
		a.recorder.stop(context.Canceled)
	case err != nil:
		a.recorder.abort(err)
	default:
		return text, nil
	}
	return "", cmp.Or(context.Cause(ctx), err)
}

// recordAnswer records an answer. asked says that this execution has shown the question; if not, the event includes it.
func (a *asker) recordAnswer(question *run.Question, text, by string, asked bool) *run.Answer {
	answer := &run.Answer{By: by, Allowed: question.Option(text).Allows(), Shown: question.Digest}
	answer.Text, answer.Comment = run.CommentIn(text)
	event := run.Event{Kind: run.Answered, Path: question.Path, Answer: answer}
	if !asked {
		event.Question = question
	}
	a.recorder.emit(event)
	return answer
}

// stopsAt reports whether the user is asked before each visit to a state.
func (a *asker) stopsAt(state string) bool {
	return a.stepping.Load() && (len(a.breakpoints) == 0 || slices.Contains(a.breakpoints, state))
}

// askForm puts a form to the user. The journal gets its message and what the user did with it; the caller records
// the values that it needs. A form that nobody can answer counts as declined. An error means that the run is ending.
func (a *asker) askForm(ctx context.Context, path run.Path, state string, form run.Form) (run.FormReply, error) {
	select {
	case a.asking <- struct{}{}:
		defer func() { <-a.asking }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return run.FormReply{}, context.Cause(ctx)
	}
	question := &run.Question{Kind: run.FormQuestion, Path: path, State: state, Title: a.secrets.head(form.Message, maxReview)}
	a.recorder.emit(run.Event{Kind: run.Asked, Path: path, Question: question})
	redact := a.secrets.redact()
	reply, err := a.forms.AskForm(ctx, run.Form{Message: redact(form.Message), Schema: redact.JSON(form.Schema)})
	by := byUser
	switch {
	case ctx.Err() != nil:
		return run.FormReply{}, context.Cause(ctx)
	case errors.Is(err, ports.ErrNoAnswer):
		reply = run.FormReply{Action: run.FormDeclined}
		by = byNobody
	case err != nil:
		a.recorder.stop(context.Canceled)
		return run.FormReply{}, context.Canceled
	}
	answer := &run.Answer{Text: string(reply.Action), By: by, Allowed: reply.Action == run.FormAccepted}
	a.recorder.emit(run.Event{Kind: run.Answered, Path: path, Answer: answer})
	return reply, nil
}
