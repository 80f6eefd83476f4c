package session

import (
	"context"
	"errors"
	"slices"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// laterOption lets the user answer a question with buttons in the chat instead.
const laterOption = "awf:later"

// Show implements ports.Frontend.
func (t *turn) Show(event run.Event) {
	t.showing.Lock()
	defer t.showing.Unlock()
	switch event.Kind {
	case run.RunStarted:
		t.mark = &run.Mark{ID: event.Run.ID, Chat: event.Run.Chat}
		fallthrough
	case run.RunResumed:
		if err := t.store(run.ThreadEntry{Run: t.mark}); err != nil {
			t.unstored = err
		}
	}
	t.shown++
	if current, _ := t.currentView(); current != nil {
		current.editor.Show(t.info.ID, event)
	}
}

// HasButtons reports whether an editor gets a question's options. After a wrong answer it is asked in the chat,
// where that answer came from, so that no button's value takes the place of what the user meant to type.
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
		offered.Options = append(slices.Clip(question.Options), run.Option{ID: laterOption, Label: "Answer in the chat", Kind: run.RejectOnce})
	}
	choice, err := askEditor(ctx, t.session, func(ctx context.Context, editor ports.Editor) (string, error) {
		return editor.RequestPermission(ctx, t.info.ID, &offered)
	})
	if err == nil && question.Kind == run.InputQuestion && question.Option(choice).ID == "" {
		return "", ports.ErrNoAnswer
	}
	return choice, err
}

// AskForm implements ports.Forms.
func (t *turn) AskForm(ctx context.Context, form run.Form) (run.FormReply, error) {
	return askEditor(ctx, t.session, func(ctx context.Context, editor ports.Editor) (run.FormReply, error) {
		return editor.RequestForm(ctx, t.info.ID, form)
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
			case err != nil && s.Outlive && (current.gone.Err() != nil || errors.Is(err, ports.ErrEditorGone)):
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

func askIn[T any](ctx context.Context, current *view, request func(context.Context, ports.Editor) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(current.gone, cancel)()
	return request(ctx, current.editor)
}
