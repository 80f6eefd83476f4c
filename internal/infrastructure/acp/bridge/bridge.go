// Package bridge lets an editor on stdio use a remote agent, over a link that may drop at any moment.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
)

const (
	firstRetry, lastRetry = 50 * time.Millisecond, 5 * time.Second
	// lastAnswers is how long the editor's requests may take once its input has ended.
	lastAnswers = 2 * time.Second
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
	// link is nil during an outage.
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

// link is one connection to the agent.
type link struct {
	stream io.Closer
	cancel context.CancelFunc
	in     <-chan incoming
	out    chan []byte
	outbox [][]byte
	// ready is set once the agent has answered initialize.
	ready bool
	// awaited holds what to do with the response to each request, by its id.
	awaited map[string]func(response []byte)
}

type incoming struct {
	frame []byte
	err   error
}

type dialed struct {
	stream io.ReadWriteCloser
	err    error
}

// Run bridges until the editor's input ends or ctx does. The remote agent's runs go on afterwards.
func Run(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := &bridge{Options: options, editor: bufio.NewWriterSize(out, 64<<10), sessions: map[string]*session{}, questions: map[string]*question{}}
	fromEditor, connected := readFrames(ctx, in), make(chan dialed)
	var leave <-chan time.Time
	for dialing := false; b.fatal == nil && (fromEditor != nil || len(b.requests) > 0 || b.hello != nil && !b.greeted); {
		if b.link == nil && b.hello != nil && !dialing {
			dialing = true
			go b.dial(ctx, b.retry, connected)
			b.retry = min(max(2*b.retry, firstRetry), lastRetry)
		}
		fromAgent, toAgent, next := b.link.channels()
		if len(fromAgent) == 0 {
			b.fatal = b.editor.Flush()
		}
		select {
		case got := <-fromEditor:
			if !b.fromEditor(got) {
				fromEditor, leave = nil, time.After(lastAnswers)
			}
		case got := <-fromAgent:
			b.fromAgent(got)
		case toAgent <- next:
			b.link.outbox = b.link.outbox[1:]
		case result := <-connected:
			dialing = false
			b.connected(ctx, result)
		case <-leave:
			return b.close()
		case <-ctx.Done():
			return b.close()
		}
	}
	return b.close()
}

func (l *link) channels() (in <-chan incoming, out chan<- []byte, next []byte) {
	switch {
	case l == nil:
		return nil, nil, nil
	case len(l.outbox) == 0:
		return l.in, nil, nil
	}
	return l.in, l.out, l.outbox[0]
}

// readFrames ends with the first error that is not a bad frame.
func readFrames(ctx context.Context, in io.Reader) <-chan incoming {
	frames := make(chan incoming, 32)
	go func() {
		for reader := gate.NewReader(in); ; {
			frame, err := reader.Next()
			select {
			case frames <- incoming{bytes.Clone(frame), err}:
			case <-ctx.Done():
				return
			}
			if _, bad := errors.AsType[*gate.BadFrame](err); err != nil && !bad {
				return
			}
		}
	}()
	return frames
}

func (o Options) dial(ctx context.Context, pause time.Duration, connected chan<- dialed) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
		return
	}
	stream, err := o.Dial(ctx)
	select {
	case connected <- dialed{stream, err}:
	case <-ctx.Done():
		if err == nil {
			_ = stream.Close()
		}
	}
}

func (b *bridge) connected(ctx context.Context, result dialed) {
	if result.err != nil {
		b.failed(result.err)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	out := make(chan []byte)
	b.link = &link{stream: result.stream, cancel: cancel, in: readFrames(ctx, result.stream), out: out, awaited: map[string]func([]byte){}}
	go func() {
		for frame := range out {
			if _, err := result.stream.Write(frame); err != nil {
				_ = result.stream.Close() // The reader reports it.
			}
		}
	}()
	b.call(b.hello, b.initialized)
}

func (b *bridge) failed(err error) {
	if !b.greeted || domain.KindOf(err) == domain.NotSignedIn {
		b.fatal = err
	} else {
		b.Log.Warn("no link to the agent; trying again", "cause", err)
	}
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
	go b.link.close()
	b.link = nil
	b.failed(cause)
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

func (l *link) close() {
	close(l.out)
	l.cancel()
	_ = l.stream.Close()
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
	if b.link != nil {
		b.link.close()
	}
	return err
}

func (b *bridge) toEditor(frame []byte) {
	_, _ = b.editor.Write(frame) // Flush reports the error.
	_ = b.editor.WriteByte('\n')
}

// toAgent drops the frame during an outage.
func (b *bridge) toAgent(frame []byte) {
	if b.link != nil {
		b.link.outbox = append(b.link.outbox, append(frame[:len(frame):len(frame)], '\n'))
	}
}

// call sends a request under an id of our own, which it returns. then is never called if the link drops first.
func (b *bridge) call(frame []byte, then func(response []byte)) string {
	id := b.newID()
	b.link.awaited[id] = then
	b.toAgent(setRaw(frame, "id", id))
	return id
}

func (b *bridge) newID() string {
	b.ids++
	return strconv.Itoa(b.ids)
}

func get(frame []byte, path string) gjson.Result { return gjson.GetBytes(frame, path) }

// set and setRaw return a changed copy. They fail only on a bad path, and leave the frame as it was then.
func set(frame []byte, path, text string) []byte {
	encoded, _ := json.Marshal(text)
	return setRaw(frame, path, string(encoded))
}

func setRaw(frame []byte, path, value string) []byte {
	if changed, err := sjson.SetRawBytes(frame, path, []byte(value)); err == nil {
		return changed
	}
	return frame
}

// message makes a notification, or a request for call, with one parameter.
func message(method, name, value string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{%q:%s}}`, method, name, value)
}

func errorFrame(id string, code int, text string) []byte {
	return bytes.TrimSpace(gate.ErrorFrame(json.RawMessage(cmp.Or(id, "null")), code, text))
}
