package engine

import (
	"context"
	"errors"
	"strconv"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// askForm puts a form to the user. The journal gets its message and what the user did with it; the caller records
// the values that it needs. A form that nobody can answer counts as declined. An error means that the run is ending.
func (r *execution) askForm(ctx context.Context, path run.Path, state string, form run.Form) (run.FormReply, error) {
	select {
	case r.asking <- struct{}{}:
		defer func() { <-r.asking }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return run.FormReply{}, context.Cause(ctx)
	}
	question := &run.Question{Kind: run.FormQuestion, Path: path, State: state, Title: r.head(form.Message, maxReview)}
	r.emit(run.Event{Kind: run.Asked, Path: path, Question: question})
	redact := r.redact()
	reply, err := r.options.Forms.AskForm(ctx, run.Form{Message: redact(form.Message), Schema: redact.JSON(form.Schema)})
	by := byUser
	switch {
	case ctx.Err() != nil:
		return run.FormReply{}, context.Cause(ctx)
	case errors.Is(err, ports.ErrNoAnswer):
		reply, by = run.FormReply{Action: run.FormDeclined}, byNobody
	case err != nil:
		r.stop(context.Canceled)
		return run.FormReply{}, context.Canceled
	}
	answer := &run.Answer{Text: string(reply.Action), By: by, Allowed: reply.Action == run.FormAccepted}
	r.emit(run.Event{Kind: run.Answered, Path: path, Answer: answer})
	return reply, nil
}

// Form implements ports.AgentListener.
func (l *agentListener) Form(ctx context.Context, form run.Form) run.FormReply {
	l.mu.Lock()
	l.requests++
	path := l.path.Part("form." + strconv.Itoa(l.requests))
	l.mu.Unlock()
	reply := run.FormReply{Action: run.FormDeclined}
	l.guard(func() {
		switch provider := l.request.Provider; {
		case l.options.Forms == nil:
			l.warn(path, "%s sent a form, which was declined because nobody can fill it in: %s", provider, l.head(form.Message, maxWarning))
		case l.policy == workflow.DenyAll: // Some agents ask for a permission in a form.
			l.warn(path, "%s sent a form, which the permission policy declined: %s", provider, l.head(form.Message, maxWarning))
		default:
			form.Message = provider + " asks: " + form.Message
			var err error
			reply, err = l.askForm(ctx, path, l.state.Name, form)
			if err != nil {
				reply.Action = run.FormCancelled
			}
		}
	})
	return reply
}
