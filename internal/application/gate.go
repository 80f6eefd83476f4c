package application

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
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
	text, err := r.options.Frontend.Ask(ctx, r.mask().Question(question))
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

// admit asks the questions that come before a state. It returns a result if the state is not to run.
func (v *visit) admit(ctx context.Context) (*domain.Result, error) {
	if first := v.past.result(v.path); first != nil {
		approval := v.past.answer(v.path.Part("approve"))
		rejected := approval != nil && !approval.Allowed
		if rejected || first.Status == domain.Skipped {
			return first, nil
		}
	}
	stops := v.stepping.Load() && (len(v.options.Breakpoints) == 0 || slices.Contains(v.options.Breakpoints, v.state.Name))
	if !stops && !v.state.Approve.IsSet() {
		return nil, nil
	}
	if v.settled() || ctx.Err() != nil || v.job().fixed {
		return nil, nil // Nothing will run, so there is nothing to ask about.
	}
	if stops {
		if result, err := v.breakpoint(ctx); result != nil || err != nil {
			return result, err
		}
	}
	if !v.state.Approve.IsSet() {
		return nil, nil
	}
	return v.approval(ctx)
}

func (v *visit) approval(ctx context.Context) (*domain.Result, error) {
	title, err := v.Evaluator.Text(v.state.Approve, &v.scope)
	if err != nil {
		return v.conclude(ctx, fatal(err))
	}
	answer, err := v.ask(ctx, v.question(domain.ApprovalQuestion, "approve", strings.TrimSpace(title), []domain.Option{
		{ID: approveOption, Label: "Approve", Kind: domain.AllowOnce},
		{ID: rejectOption, Label: "Reject", Kind: domain.RejectOnce},
	}), nil)
	if err != nil || answer.Allowed {
		return nil, err
	}
	return v.conclude(ctx, domain.Failure(domain.Errorf(domain.Denied, "it was not approved")))
}

func (v *visit) breakpoint(ctx context.Context) (*domain.Result, error) {
	answer, err := v.ask(ctx, v.question(domain.BreakpointQuestion, "breakpoint", "Run "+v.state.Name+"?", []domain.Option{
		{ID: runOption, Label: "Run", Kind: domain.AllowOnce},
		{ID: continueOption, Label: "Run to the end", Kind: domain.AllowAlways},
		{ID: skipOption, Label: "Skip", Kind: domain.RejectOnce},
		{ID: stopOption, Label: "Stop", Kind: domain.RejectAlways},
	}), nil)
	switch {
	case err != nil:
		return nil, err
	case answer.Text == skipOption:
		return v.conclude(ctx, &domain.Result{Status: domain.Skipped})
	case !answer.Allowed:
		v.stop(context.Canceled)
		return nil, context.Canceled
	case answer.Text == continueOption:
		v.stepping.Store(false)
	}
	return nil, nil
}

// conclude records a result for a state that did not run.
func (v *visit) conclude(ctx context.Context, result *domain.Result) (*domain.Result, error) {
	work := fixedJob(result)
	work.detail = v.job().detail
	return v.perform(ctx, v.path, v.stepInfo(v.state.Name, v.state.Type), nil, func() job { return work })
}

// question returns a question about running this visit as it is prepared.
func (v *visit) question(kind domain.QuestionKind, part, title string, options []domain.Option) *domain.Question {
	work := v.job()
	review := cmp.Or(work.review, work.detail)
	if work.dir != "" && work.dir != v.scope.Workflow.Source.Dir {
		review = "# in " + work.dir + "\n" + review
	}
	return &domain.Question{
		Kind: kind, Path: v.path.Part(part), State: v.state.Name, Title: v.head(title, maxDetail), Dir: work.dir, Options: options,
		Detail: domain.Literal(v.head(review, maxReview)), Digest: digest(v.mask()(title + "\x00" + review)),
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// permit answers an agent's request by policy, or else by asking. It returns the option for the agent and who chose it.
func (v *visit) permit(ctx context.Context, path domain.Path, request domain.ToolRequest, policy domain.Policy) (option, by string) {
	request.Detail = domain.Literal(v.head(request.Detail, maxReview))
	question := &domain.Question{
		Kind: domain.PermissionQuestion, Path: path, State: v.state.Name,
		Title: request.Title, Detail: request.Detail, Options: request.Options, Tool: &request,
	}
	refusal := question.FirstOption(domain.RejectOnce)
	// A standing grant outlives the run, so only the policy that allows everything may give one.
	grant := question.FirstOption(domain.AllowOnce)
	if policy == domain.AllowAll {
		grant = cmp.Or(grant, question.FirstOption(domain.AllowAlways))
	}
	switch allow, decided := policy.Decide(request.Kind, request.Preapproved); {
	case request.ForbiddenBy != "":
		v.warn(path, "%s does not allow %s", request.ForbiddenBy, v.head(request.Title, 200))
		return v.settle(question, refusal, byPolicy, false).Text, byPolicy
	case allow && grant != "":
		return v.settle(question, grant, byPolicy, false).Text, byPolicy
	case decided && !allow:
		return v.settle(question, refusal, byPolicy, false).Text, byPolicy
	}
	answer, err := v.ask(ctx, question, nil)
	switch {
	case isParked(err):
		return v.settle(question, refusal, byNobody, true).Text, byNobody
	case err != nil:
		return "", byUser
	}
	return cmp.Or(question.Option(answer.Text).ID, refusal), byUser
}
