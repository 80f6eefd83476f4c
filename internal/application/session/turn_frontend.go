package session

import (
	"context"
	"errors"
	"slices"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// laterOption is the button with which the user chooses to answer in the chat.
const laterOption = "awf:later"

// Show implements ports.Frontend.
func (t *turn) Show(event run.Event) {
	t.session.outputMu.Lock()
	defer t.session.outputMu.Unlock()
	switch event.Kind {
	case run.RunStarted:
		t.mark = &run.Mark{ID: event.Run.ID, Chat: event.Run.Chat}
		fallthrough
	case run.RunResumed:
		if err := t.session.store(run.ThreadEntry{Run: t.mark}); err != nil {
			t.storeErr = err
		}
	}
	t.shown++
	if current, _ := t.session.currentView(); current != nil {
		current.editor.Show(t.session.info.ID, event)
	}
}

// HasButtons reports whether an editor shows a question's options as buttons. After a wrong answer in the chat,
// the question is asked in the chat again, so that the user can correct what they typed.
func HasButtons(question *run.Question) bool {
	return len(question.Options) > 0 && question.Problem == ""
}

// Ask implements ports.Frontend. A question with buttons is put to whichever editor shows the session; any other parks.
func (t *turn) Ask(ctx context.Context, question *run.Question) (string, error) {
	if !HasButtons(question) {
		return "", ports.ErrNoAnswer
	}
	offered := *question
	if question.Kind == run.InputQuestion {
		later := run.Option{ID: laterOption, Label: "Answer in the chat", Kind: run.RejectOnce}
		offered.Options = append(slices.Clip(question.Options), later)
	}
	choice, err := askEditor(ctx, t.session, func(ctx context.Context, editor ports.Editor) (string, error) {
		return editor.RequestPermission(ctx, t.session.info.ID, &offered)
	})
	if err == nil && question.Kind == run.InputQuestion && question.Option(choice).ID == "" {
		return "", ports.ErrNoAnswer
	}
	return choice, err
}

// AskForm implements ports.Forms.
func (t *turn) AskForm(ctx context.Context, form run.Form) (run.FormReply, error) {
	return askEditor(ctx, t.session, func(ctx context.Context, editor ports.Editor) (run.FormReply, error) {
		return editor.RequestForm(ctx, t.session.info.ID, form)
	})
}

// askEditor sends a request to whichever editor shows the session. If that editor goes and turns outlive their editors,
// the next one gets the request again.
func askEditor[T any](ctx context.Context, s *session, request func(context.Context, ports.Editor) (T, error)) (T, error) {
	var none T
	for {
		current, changed := s.currentView()
		if current != nil && current.ready.Load() {
			answer, err := askIn(ctx, current, request)
			switch {
			case err != nil && s.manager.Outlive && (current.gone.Err() != nil || errors.Is(err, ports.ErrEditorGone)):
				// Wait for the next editor.
			case errors.Is(err, ports.ErrEditorGone):
				return none, context.Canceled
			default:
				return answer, err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// askIn sends a request to one editor, and withdraws it when that editor goes.
func askIn[T any](ctx context.Context, current *view, request func(context.Context, ports.Editor) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(current.gone, cancel)()
	return request(ctx, current.editor)
}
