package ports

import (
	"context"
	"errors"

	"awf/internal/domain/run"
)

// ErrNoAnswer is how a Frontend says that it cannot get an answer now.
var ErrNoAnswer = errors.New("nobody is there to answer")

// ErrEditorGone is how an ACPClient says that its connection has ended.
var ErrEditorGone = errors.New("the editor has gone")

// Frontend is whoever watches a run.
type Frontend interface {
	// Show gets the events one at a time, each after the journal. While it blocks, so does the run.
	Show(event run.Event)
	// Ask follows the question's Asked event, and returns the ID of an option, or free text if there are none.
	// A run asks one question at a time; events of other branches keep coming meanwhile.
	Ask(ctx context.Context, question *run.Question) (string, error)
}

// Forms is a front end that can ask for several values at once.
type Forms interface {
	// AskForm returns what the user did with the form, or ErrNoAnswer. It counts as the run's one open question.
	AskForm(ctx context.Context, form run.Form) (run.FormReply, error)
}

// ACPClient asks an editor's user to choose.
type ACPClient interface {
	// RequestPermission follows the question's Asked event, and offers its options. It returns the ID of the chosen one;
	// "" if the editor answered with anything else; context.Canceled if it answered that the turn is cancelled;
	// ErrNoAnswer if it answered with an error; and ErrEditorGone. It returns at once when ctx ends.
	RequestPermission(ctx context.Context, sessionID string, question *run.Question) (string, error)
}

// Editor is one connected ACP client. For one session, Show, Say, Echo and Settle are called one at a time.
type Editor interface {
	ACPClient
	// OffersForms reports whether the editor can show a form.
	OffersForms() bool
	// RequestForm shows a form. It returns ErrNoAnswer if the editor offers none or answers with an unknown action,
	// and else the errors of RequestPermission.
	RequestForm(ctx context.Context, sessionID string, form run.Form) (run.FormReply, error)
	// SetTitle names the session's thread.
	SetTitle(sessionID, title string)
	// Show presents a run's event, live or replayed. An execution's events come together, from RunStarted or RunResumed on.
	Show(sessionID string, event run.Event)
	// Say adds a paragraph of Markdown.
	Say(sessionID, markdown string)
	// Echo replays a message of the user.
	Echo(sessionID, text string)
	// Settle finishes all that an execution left open, and sends what is pending. It ends every turn, and every replayed
	// execution that is no longer running.
	Settle(sessionID string)
	// Unblock lets the calls that wait for this editor to read return, since a session is moving to another.
	Unblock()
	// Commands replaces the menu.
	Commands(sessionID string, commands []run.SlashCommand)
}
