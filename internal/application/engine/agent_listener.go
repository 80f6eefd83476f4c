package engine

import (
	"context"
	"slices"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// maxWarning bounds a warning that quotes an agent.
const maxWarning = 500

// agentListener turns one turn of an agent into masked events, and answers its permission requests and forms.
type agentListener struct {
	attempt  *agentAttempt
	recorder *recorder
	secrets  *runSecrets

	mu      sync.Mutex
	streams []*agentStream
	// unanswered is the first request for which there was nobody to ask.
	unanswered *run.ToolRequest
}

// agentStream is text that comes in pieces, any of which may end inside a secret.
type agentStream struct {
	masker *secret.Masker
	// last is the latest piece's update, whose form serves to send what was held back.
	last run.AgentUpdate
}

func (l *agentListener) Update(update run.AgentUpdate) {
	if l.attempt.visit.printsSecret() {
		return // The reply cannot be masked until it is whole, and a thought or a tool's output may hold it too.
	}
	l.recorder.guard(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.secrets.current().IsEmpty() {
			l.pass(update)
		} else {
			l.forward(update)
		}
	})
}

func (l *agentListener) forward(update run.AgentUpdate) {
	if update.Kind == run.ToolCall {
		l.flush(func(s *agentStream) bool { return s.last.ToolID == "" })
	}
	var stream *agentStream
	for _, known := range l.streams {
		if known.last.ToolID == update.ToolID && (update.ToolID != "" || known.last.Kind == update.Kind) {
			stream = known
		}
	}
	ends := update.EndsToolCall()
	if update.Text == "" {
		l.flush(func(s *agentStream) bool { return ends && s == stream })
		l.send(update, "")
		return
	}
	if stream == nil {
		stream = &agentStream{masker: l.secrets.current().Masker()}
		l.streams = append(l.streams, stream)
	}
	stream.last = update
	text := string(stream.masker.Next([]byte(update.Text)))
	if ends {
		text += string(stream.masker.Flush())
		l.streams = slices.DeleteFunc(l.streams, func(s *agentStream) bool { return s == stream })
	}
	if text != "" || update.ToolID != "" {
		l.send(update, text)
	}
}

// flush sends what the selected streams hold back, and forgets them.
func (l *agentListener) flush(selected func(*agentStream) bool) {
	var open []*agentStream
	for _, stream := range l.streams {
		if !selected(stream) {
			open = append(open, stream)
		} else if held := stream.masker.Flush(); len(held) > 0 {
			l.send(stream.last, string(held))
		}
	}
	l.streams = open
}

// send emits an update with its piece of text replaced and all else masked.
func (l *agentListener) send(update run.AgentUpdate, text string) {
	mask := l.secrets.current().Redact
	text = secret.Unescape(text)
	update.Raw = secret.Rewriter(func(value string) string {
		if value == update.Text {
			return text
		}
		return mask(value)
	}).JSON(update.Raw)
	update.Text = text
	update.Title = mask(update.Title)
	update.ToolID = mask(update.ToolID)
	l.pass(update)
}

func (l *agentListener) pass(update run.AgentUpdate) {
	l.recorder.emit(run.Event{Kind: run.AgentUpdated, Path: l.attempt.path, Update: &update})
}

func (l *agentListener) Notice(text string) {
	l.recorder.guard(func() { l.recorder.notice(l.attempt.path, text) })
}

func (l *agentListener) Warn(text string) {
	l.recorder.guard(func() { l.recorder.warn(l.attempt.path, "%s", l.secrets.head(text, maxWarning)) })
}

func (l *agentListener) Permission(ctx context.Context, request run.ToolRequest) (option string) {
	l.mu.Lock()
	path := l.attempt.nextRequestPath("permission")
	l.mu.Unlock()
	request.ID = l.secrets.mask()(request.ID)
	var by string
	l.recorder.guard(func() { option, by = l.attempt.visit.decidePermission(ctx, path, &request, l.attempt.policy) })
	l.mu.Lock()
	defer l.mu.Unlock()
	if by == byNobody && l.unanswered == nil {
		l.unanswered = &request
	}
	return option
}

// close ends the turn, and returns an error if it went on without a permission that nobody could give.
func (l *agentListener) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush(func(*agentStream) bool { return true })
	if l.unanswered == nil {
		return nil
	}
	if l.unanswered.Objection != "" {
		return domain.Errorf(domain.Denied, "%s asked for permission (%s) and there was nobody to ask, so it was denied; "+
			"add_dirs adds a directory, and only the policy allow covers every file", l.attempt.request.Provider, l.unanswered.Title)
	}
	advice := "set permissions: on the step to allow it, or pass --permissions"
	if l.attempt.exec.info.Chat {
		advice = "pass --permissions"
	}
	return domain.Errorf(domain.Denied, "%s asked for permission (%s) and there was nobody to ask, so it was denied; %s",
		l.attempt.request.Provider, l.secrets.head(l.unanswered.Title, 200), advice)
}

// Form implements ports.AgentListener.
func (l *agentListener) Form(ctx context.Context, form run.Form) run.FormReply {
	l.mu.Lock()
	path := l.attempt.nextRequestPath("form")
	l.mu.Unlock()
	reply := run.FormReply{Action: run.FormDeclined}
	l.recorder.guard(func() {
		switch provider := l.attempt.request.Provider; {
		case l.attempt.exec.options.Forms == nil:
			l.recorder.warn(path, "%s sent a form, which was declined because nobody can fill it in: %s",
				provider, l.secrets.head(form.Message, maxWarning))
		case l.attempt.policy == workflow.DenyAll: // Some agents ask for a permission in a form.
			l.recorder.warn(path, "%s sent a form, which the permission policy declined: %s", provider, l.secrets.head(form.Message, maxWarning))
		default:
			form.Message = provider + " asks: " + form.Message
			var err error
			reply, err = l.attempt.exec.asker.askForm(ctx, path, l.attempt.visit.state.Name, form)
			if err != nil {
				reply.Action = run.FormCancelled
			}
		}
	})
	return reply
}
