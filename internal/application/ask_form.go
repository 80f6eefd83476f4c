package application

import (
	"context"
	"errors"
	"strconv"

	"awf/internal/domain"
	"awf/internal/ports"
)

// askForm puts a form to the user. The journal gets its message and what the user did with it; the caller records
// the values that it needs. A form that nobody can answer counts as declined. An error means that the run is ending.
func (r *run) askForm(ctx context.Context, path domain.Path, state string, form domain.Form) (domain.FormReply, error) {
	select {
	case r.asking <- struct{}{}:
		defer func() { <-r.asking }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return domain.FormReply{}, context.Cause(ctx)
	}
	question := &domain.Question{Kind: domain.FormQuestion, Path: path, State: state, Title: r.head(form.Message, maxReview)}
	r.emit(domain.Event{Kind: domain.Asked, Path: path, Question: question})
	redact := r.redact()
	reply, err := r.options.Forms.AskForm(ctx, domain.Form{Message: redact(form.Message), Schema: redact.JSON(form.Schema)})
	by := byUser
	switch {
	case ctx.Err() != nil:
		return domain.FormReply{}, context.Cause(ctx)
	case errors.Is(err, ports.ErrNoAnswer):
		reply, by = domain.FormReply{Action: domain.FormDeclined}, byNobody
	case err != nil:
		r.stop(context.Canceled)
		return domain.FormReply{}, context.Canceled
	}
	answer := &domain.Answer{Text: string(reply.Action), By: by, Allowed: reply.Action == domain.FormAccepted}
	r.emit(domain.Event{Kind: domain.Answered, Path: path, Answer: answer})
	return reply, nil
}

// Form implements ports.AgentListener.
func (l *agentListener) Form(ctx context.Context, form domain.Form) domain.FormReply {
	l.mu.Lock()
	l.requests++
	path := l.path.Part("form." + strconv.Itoa(l.requests))
	l.mu.Unlock()
	reply := domain.FormReply{Action: domain.FormDeclined}
	l.guard(func() {
		switch provider := l.request.Provider; {
		case l.options.Forms == nil:
			l.warn(path, "%s sent a form, which was declined because nobody can fill it in: %s", provider, l.head(form.Message, maxWarning))
		case l.policy == domain.DenyAll: // Some agents ask for a permission in a form.
			l.warn(path, "%s sent a form, which the permission policy declined: %s", provider, l.head(form.Message, maxWarning))
		default:
			form.Message = provider + " asks: " + form.Message
			var err error
			reply, err = l.askForm(ctx, path, l.state.Name, form)
			if err != nil {
				reply.Action = domain.FormCancelled
			}
		}
	})
	return reply
}
