// Package bridge lets an editor on stdio use a remote agent, over a link that may drop at any moment.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"strconv"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
)

const (
	firstRetry, lastRetry = 50 * time.Millisecond, 5 * time.Second
	// lastAnswers is how long the editor's requests may take once its input has ended.
	lastAnswers = 2 * time.Second
	// backlog is how many frames are read ahead.
	backlog = 32
)

// Options say where the remote agent is.
type Options struct {
	// Dial opens a link. An error is final at first, and later if it is NotSignedIn.
	Dial func(ctx context.Context) (io.ReadWriteCloser, error)
	// Dir, if set, stands for the editor's directory on the remote machine.
	Dir string
	Log *slog.Logger
}

// bridge belongs to one goroutine, which never waits for the remote agent.
type bridge struct {
	Options
	editor *bufio.Writer
	// link is the latest attempt to connect, and empty when the next is due.
	link *link
	// retry is the pause before the next attempt to connect.
	retry time.Duration
	fatal error
	ids   int

	// hello is the editor's initialize, and greeted is set once that has been answered.
	hello   []byte
	greeted bool
	// follows is set if the agent is awf, whose turns outlive a link.
	follows  bool
	localDir string

	// requests are the editor's that await an answer, in order.
	requests  []*request
	sessions  map[string]*session
	questions map[string]*question
}

// Run bridges until the editor's input ends or ctx does. The remote agent's runs go on afterwards.
func Run(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := &bridge{Options: options, editor: bufio.NewWriterSize(out, 64<<10), sessions: map[string]*session{}, questions: map[string]*question{}}
	b.link = &link{}
	fromEditor := make(chan incoming, backlog)
	go readFrames(ctx, in, fromEditor)
	var leave <-chan time.Time
	for b.fatal == nil && (fromEditor != nil || len(b.requests) > 0 || b.hello != nil && !b.greeted) {
		if b.link.in == nil && b.hello != nil {
			b.link, b.retry = b.openLink(ctx, b.retry), min(max(2*b.retry, firstRetry), lastRetry)
			b.call(b.hello, b.initialized)
		}
		if len(b.link.in) == 0 {
			b.fatal = b.editor.Flush()
		}
		select {
		case got := <-fromEditor:
			if !b.fromEditor(got) {
				fromEditor, leave = nil, time.After(lastAnswers)
			}
		case got := <-b.link.in:
			b.fromAgent(got)
		case <-leave:
			return b.close()
		case <-ctx.Done():
			return b.close()
		}
	}
	return b.close()
}

func (b *bridge) initialized(response []byte) {
	if problem := get(response, "error"); problem.Exists() {
		b.fatal = domain.Errorf(domain.ProtocolFault, "the agent refused to initialize: %s", problem.Get("message"))
		return
	}
	if !b.greeted {
		b.toEditor(setRaw(response, "id", get(b.hello, "id").Raw))
	}
	b.follows = bytes.Contains(response, []byte(`"`+followMethod+`"`))
	b.greeted, b.link.ready, b.retry = true, true, firstRetry
	for _, s := range b.sessions {
		if s.opened {
			b.reopen(s)
		}
	}
	b.dispatch()
}

func (b *bridge) dropped(cause error) {
	b.link.cancel()
	b.link = &link{}
	if !b.greeted || domain.KindOf(cause) == domain.NotSignedIn {
		b.fatal = cause
		return
	}
	b.Log.Warn("no link to the agent; trying again", "cause", cause)
	for _, s := range b.sessions {
		s.busy, s.ledger.replay = s.opened, nil
	}
	for _, r := range b.waiting() {
		switch {
		case !r.sent:
		case !b.follows:
			b.fail(r, "the link to the agent was lost: "+cause.Error())
		case !r.isTurn():
			r.sent = false // To awf, any other request may safely go twice.
		}
	}
	b.withdraw(func(q *question) bool { return !b.follows || q.session == "" })
}

func (b *bridge) close() error {
	reason := "the bridge has ended"
	if b.fatal != nil {
		reason = b.fatal.Error()
	}
	if b.hello != nil && !b.greeted {
		b.toEditor(errorFrame(get(b.hello, "id").Raw, gate.CodeInternal, reason))
	}
	for _, r := range b.waiting() {
		b.fail(r, reason)
	}
	err := cmp.Or(b.fatal, b.editor.Flush())
	if b.link.ready {
		_ = b.link.stream.Close() // The goodbye must be out before awf exits.
	}
	return err
}

func (b *bridge) toEditor(frame []byte) {
	_, _ = b.editor.Write(frame) // Flush reports the error.
	_ = b.editor.WriteByte('\n')
}

// call sends a request under an id of our own, which it returns. then is never called if the link drops first.
func (b *bridge) call(frame []byte, then func(response []byte)) string {
	id := b.newID()
	b.link.awaited[id] = then
	b.link.send(setRaw(frame, "id", id))
	return id
}

func (b *bridge) newID() string {
	b.ids++
	return strconv.Itoa(b.ids)
}
