package engine

import (
	"context"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// inbox takes answers to the open question from other processes, while the front end asks it too.
// The first valid answer counts, and the sender of any other is told so.
type inbox struct {
	asker    *asker
	question *run.Question
	// shown is the question as other processes see it.
	shown  *run.Question
	accept func(string) error
	// stop is nil if answers cannot be received.
	stop func()
	// filled is closed once an answer from another process counts, and recorded once the journal has it.
	filled, recorded chan struct{}

	mu sync.Mutex
	// decided is set once an answer from anywhere counts, or the question is withdrawn.
	decided bool
	text    string
}

// openInbox starts to listen. It comes before the question's event, so that whoever sees the question can answer it.
func (a *asker) openInbox(question *run.Question, accept func(string) error) *inbox {
	box := &inbox{
		asker: a, question: question, shown: a.secrets.redact().Question(question), accept: accept,
		filled: make(chan struct{}), recorded: make(chan struct{}),
	}
	if a.answers == nil {
		return box
	}
	var err error
	box.stop, err = a.answers.Listen(a.recorder.info.ID, box.take)
	if err != nil && a.detached != nil {
		a.recorder.warn(question.Path, "%v", err)
	}
	return box
}

// close tells the senders what became of their answers. Call it after the answer is recorded.
func (b *inbox) close() {
	b.mu.Lock()
	b.decided = true
	b.mu.Unlock()
	close(b.recorded)
	if b.stop != nil {
		b.stop()
	}
}

// take returns nil once the answer is in the journal, or why it does not count.
func (b *inbox) take(answer run.LiveAnswer) error {
	if err := b.fill(answer); err != nil {
		return b.asker.secrets.maskError(err)
	}
	<-b.recorded
	if b.asker.recorder.faulted() {
		return domain.Errorf(domain.SystemFault, "the run could not record the answer")
	}
	return nil
}

func (b *inbox) fill(answer run.LiveAnswer) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.decided || !b.shown.IsSame(answer.Question) {
		return errTooLate(b.asker.recorder.info.ID)
	}
	text, err := liveAnswerText(b.shown, string(answer.Text))
	if err != nil {
		return err
	}
	if b.accept != nil {
		if err := b.accept(text); err != nil {
			return domain.Errorf(domain.BadUsage, "%s: %v", b.shown.Title, err)
		}
	}
	b.decided = true
	b.text = text
	close(b.filled)
	return nil
}

// liveAnswerText turns a typed answer into what a front end would have returned for it.
func liveAnswerText(question *run.Question, typed string) (string, error) {
	_, isComment := run.CommentIn(typed)
	switch {
	case isComment && question.Kind != run.ReviewQuestion:
		return "", errNoReview(question)
	case isComment || question.OffersValues() || len(question.Options) == 0 || question.Option(typed).ID != "":
		return typed, nil
	}
	if option := question.ChosenOption(typed); option != "" {
		return option, nil
	}
	return "", errNoOption(question, typed)
}

// isFilled reports whether an answer from another process counts. Its sender is told so, and so it must be recorded.
func (b *inbox) isFilled() bool {
	select {
	case <-b.filled:
		return true
	default:
		return false
	}
}

// ask puts the question to the front end, and withdraws it there if another process answers first.
func (b *inbox) ask(ctx context.Context) (string, error) {
	if b.stop == nil && b.asker.detached != nil {
		return "", ports.ErrNoAnswer // No answer could ever come.
	}
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go func() {
		select {
		case <-b.filled:
			withdraw()
		case <-asking.Done():
		}
	}()
	text, err := b.asker.frontend.Ask(asking, b.asker.secrets.redact().Question(b.question))

	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.decided {
		b.decided = err != nil || ctx.Err() != nil || b.accept == nil || b.accept(text) == nil
		return text, err
	}
	if b.asker.detached == nil {
		b.asker.recorder.notice(b.question.Path, "This question was answered elsewhere first, and that answer counts.")
	}
	return b.text, nil
}
