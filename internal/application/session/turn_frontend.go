package session

import (
	"context"
	"errors"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Show implements ports.Frontend.
func (t *turn) Show(event run.Event) {
	t.session.outputMu.Lock()
	defer t.session.outputMu.Unlock()
	switch event.Kind {
	case run.RunStarted:
		t.mark = &run.Mark{ID: event.Run.ID, Chat: event.Run.Chat}
		fallthrough
	case run.RunResumed:
		t.storeMark()
	}
	t.shown++
	if current, _ := t.session.currentView(); current != nil {
		current.editor.Show(t.session.info.ID, event)
	}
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
