package session

import (
	"context"
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

const (
	// laterOption is the button with which the user chooses to type an answer.
	laterOption = "awf:later"
	// textField is the one field of the form that takes a comment or an answer.
	textField = "text"
)

// HasButtons reports whether an editor shows a question's options as buttons. After a wrong answer in the chat,
// the question is asked in the chat again, so that the user can correct what they typed.
func HasButtons(question *run.Question) bool {
	return len(question.Options) > 0 && question.Problem == ""
}

// Ask implements ports.Frontend. A question with buttons or a form is put to whichever editor shows the session.
// Any other parks, and the user's next message answers it.
func (t *turn) Ask(ctx context.Context, question *run.Question) (string, error) {
	if question.Kind == run.AskQuestion && len(question.Options) == 0 && question.Problem == "" {
		return t.askForText(ctx, question.Title, "Answer")
	}
	if !HasButtons(question) {
		return "", ports.ErrNoAnswer
	}
	choice, err := askEditor(ctx, t.session, func(ctx context.Context, editor ports.Editor) (string, error) {
		return editor.RequestPermission(ctx, t.session.info.ID, withTypingOption(question))
	})
	switch {
	case err != nil:
		return "", err
	case question.Kind == run.ReviewQuestion && choice == laterOption:
		comment, err := t.askForText(ctx, "What should the agent change in "+question.State+"?", "Comment")
		return run.CommentAnswer(comment), err
	case question.TakesText() && question.Option(choice).ID == "":
		return "", ports.ErrNoAnswer
	}
	return choice, nil
}

// withTypingOption adds a button for typing to a question that takes text.
func withTypingOption(question *run.Question) *run.Question {
	if !question.TakesText() {
		return question
	}
	typing := run.Option{ID: laterOption, Label: "Answer in the chat", Kind: run.RejectOnce}
	if question.Kind == run.ReviewQuestion {
		typing.Label = "Comment"
	}
	offered := *question
	offered.Options = append(slices.Clip(question.Options), typing)
	return &offered
}

// askForText asks for some text in a form. If the editor has no forms, or the user enters nothing, the chat takes over.
func (t *turn) askForText(ctx context.Context, message, label string) (string, error) {
	form := run.NewForm(message, []run.FormField{{Name: textField, Title: label, Type: "string", Required: true}})
	reply, err := askEditor(ctx, t.session, func(ctx context.Context, editor ports.Editor) (run.FormReply, error) {
		if !editor.OffersForms() {
			return run.FormReply{}, ports.ErrNoAnswer
		}
		return editor.RequestForm(ctx, t.session.info.ID, form)
	})
	if err != nil {
		return "", err
	}
	text, _ := reply.Values[textField].(string)
	if reply.Action != run.FormAccepted || strings.TrimSpace(text) == "" {
		return "", ports.ErrNoAnswer
	}
	return text, nil
}
