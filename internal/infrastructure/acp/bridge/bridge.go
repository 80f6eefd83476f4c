// Package bridge lets an editor on stdio use a remote agent, over a link that may drop at any moment.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/jsonrpc"
)

const (
	firstRetry, lastRetry = 50 * time.Millisecond, 5 * time.Second
	// drainTimeout is how long the editor's requests may take once its input has ended.
	drainTimeout = 2 * time.Second
	// backlog is how many frames are read ahead.
	backlog = 32
)

// Options say where the remote agent is.
type Options struct {
	// Dial opens a link. An error ends the bridge on the first link. On later links only NotSignedIn does.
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
	retry  time.Duration
	fatal  error
	lastID int

	// initialize is the editor's first request, which is sent again on each link.
	initialize   []byte
	initializeID json.RawMessage
	// initialized is set once the editor has the response to it.
	initialized bool
	// agentIsAwf is set if the agent offers followMethod, which means that its turns outlive a link.
	agentIsAwf bool
	// localDir is the editor's directory, from its latest request that names one.
	localDir string

	// requests are the editor's that await an answer, in order.
	requests []*request
	sessions map[string]*session
	// questions are the agent's requests, by the id that the editor was given. They outlive their response and their link.
	questions map[string]*question
}

// Run bridges until the editor's input ends or ctx does. The remote agent's runs go on afterwards.
func Run(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := &bridge{
		Options:   options,
		editor:    bufio.NewWriterSize(out, 64<<10),
		link:      &link{},
		sessions:  map[string]*session{},
		questions: map[string]*question{},
	}
	fromEditor := make(chan incoming, backlog)
	go readFrames(ctx, in, fromEditor)
	var drainDeadline <-chan time.Time
	for b.fatal == nil && (fromEditor != nil || len(b.requests) > 0 || b.initialize != nil && !b.initialized) {
		if b.link.in == nil && b.initialize != nil {
			b.link = b.openLink(ctx, b.retry)
			b.retry = min(max(2*b.retry, firstRetry), lastRetry)
			b.call(b.initialize, b.linkInitialized)
		}
		if len(b.link.in) == 0 {
			b.fatal = b.editor.Flush()
		}
		select {
		case got := <-fromEditor:
			if !b.fromEditor(got) {
				fromEditor = nil
				drainDeadline = time.After(drainTimeout)
			}
		case got := <-b.link.in:
			b.fromAgent(got)
		case <-drainDeadline:
			return b.close()
		case <-ctx.Done():
			return b.close()
		}
	}
	return b.close()
}

func (b *bridge) linkInitialized(response []byte) {
	if problem := errorOf(response); problem != nil {
		b.fatal = domain.Errorf(domain.ProtocolFault, "the agent refused to initialize: %s", problem.Message)
		return
	}
	if !b.initialized {
		b.toEditor(withID(response, b.initializeID))
	}
	b.agentIsAwf = bytes.Contains(response, []byte(`"`+followMethod+`"`))
	b.initialized = true
	b.link.ready = true
	b.retry = firstRetry
	for _, s := range b.sessions {
		if s.opened {
			b.reopen(s)
		}
	}
	b.dispatch()
}

// dropped handles the loss of the link. It fails or requeues the requests that were sent on it.
func (b *bridge) dropped(cause error) {
	b.link.cancel()
	b.link = &link{}
	if !b.initialized || domain.KindOf(cause) == domain.NotSignedIn {
		b.fatal = cause
		return
	}
	b.Log.Warn("no link to the agent; trying again", "cause", cause)
	for _, s := range b.sessions {
		s.busy = s.opened
		s.seen.replay = nil
	}
	for _, r := range b.waiting() {
		switch {
		case !r.sent:
		case !b.agentIsAwf:
			b.fail(r, "the link to the agent was lost: "+cause.Error())
		case !r.isTurn():
			r.sent = false // To awf, any other request may safely go twice.
		}
	}
	b.withdraw(func(q *question) bool { return !b.agentIsAwf || q.session == "" })
}

func (b *bridge) close() error {
	reason := "the bridge has ended"
	if b.fatal != nil {
		reason = b.fatal.Error()
	}
	if b.initialize != nil && !b.initialized {
		b.toEditor(jsonrpc.ErrorResponse(b.initializeID, jsonrpc.CodeInternal, reason))
	}
	for _, r := range b.waiting() {
		b.fail(r, reason)
	}
	err := cmp.Or(b.fatal, b.editor.Flush())
	if b.link.ready {
		_ = b.link.stream.Close() // The agent must learn of the close before awf exits.
	}
	return err
}

func (b *bridge) toEditor(frame []byte) {
	_, _ = b.editor.Write(frame) // Flush reports the error.
	_ = b.editor.WriteByte('\n')
}

// call sends a request under an id of our own, which it returns. The function then is never called if the link drops first.
func (b *bridge) call(frame []byte, then func(response []byte)) json.RawMessage {
	id := b.newID()
	b.link.pending.Add(id, then)
	b.link.send(withID(frame, id))
	return id
}

func (b *bridge) newID() json.RawMessage {
	b.lastID++
	return jsonrpc.Marshal(b.lastID)
}
