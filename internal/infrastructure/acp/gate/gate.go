// Package gate stands between a stream of newline-delimited JSON-RPC frames and the ACP SDK, for agents and
// clients alike. It keeps wire order, bounds memory and lets a connection outlive bad frames.
// The SDK keeps dispatch, request ids and the matching of replies.
//
//	g := gate.New(in, out, options)
//	conn := acp.NewConnection(handler, g, g)
//	conn.SetLogger(logger)
//	g.Start()
//	<-g.Ended()
//	g.Close()
package gate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"
)

// Options are all optional. Notification, Request and Skipped run on the reading goroutine, in wire order:
// they must never wait for the peer's next frame.
type Options struct {
	// Notification takes every notification but $/cancel_request in place of the SDK.
	Notification func(method string, params gjson.Result)
	// Request sees each request before the SDK does.
	Request func(*Call)
	// Skipped learns of each line that was not passed on.
	Skipped func(*BadFrame)
	// Tap sees each line that is read or sent, without its newline, from any goroutine. It must not keep it.
	Tap func(outgoing bool, frame []byte)
	// Client leaves lines without an id unanswered: an agent that logs what it reads would log the answer too.
	// It also reads the frames of a line that holds other output.
	Client bool
	// Stall is how long one write may block before the connection ends. The default is a minute.
	Stall time.Duration
	// Grace is how long Close waits for replies to get out. The default is ten seconds.
	Grace time.Duration
}

// Gate is the reader and the writer to give to the SDK.
type Gate struct {
	options Options
	in      *Reader
	out     queue

	// spread belongs to the reading goroutine.
	spread spreadObject

	toSDK     chan []byte
	unread    []byte
	firstRead sync.Once

	ended, closed chan struct{}
	closing       sync.Once
	unanswered    sync.WaitGroup

	mu       sync.Mutex
	err      error
	incoming map[string]*Call
	outgoing map[string]bool
	// latest is the id of our last call.
	latest string
}

// New makes a gate that reads nothing before Start. Each Write to out holds one or more whole frames.
// The caller closes in and out, which also frees a goroutine that is blocked on either.
func New(in io.Reader, out io.Writer, options Options) *Gate {
	g := &Gate{
		options: options, in: NewReader(in),
		toSDK: make(chan []byte), ended: make(chan struct{}), closed: make(chan struct{}),
		incoming: map[string]*Call{}, outgoing: map[string]bool{},
	}
	g.out.out, g.out.stall, g.out.changed.L = out, cmp.Or(options.Stall, time.Minute), &g.out.mu
	g.out.failed, g.out.due = g.end, make(chan struct{}, 1)
	return g
}

// Start begins to read.
func (g *Gate) Start() { go g.receive() }

// Ended is closed when the input has ended and all of it was handled, when the output has failed, or on Close.
// Our calls that the peer has not answered fail then; those that it has answered return their answers.
func (g *Gate) Ended() <-chan struct{} { return g.ended }

// Err tells why the gate has ended: io.EOF, ErrStalled, ErrClosed or the error of a stream.
func (g *Gate) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

// Close waits, within the grace period, until the peer's requests are answered and all is written.
// Only then does the SDK see the end of its input, so call it after your own calls have returned.
func (g *Gate) Close() {
	g.closing.Do(func() {
		g.end(ErrClosed)
		flushed := make(chan struct{})
		go func() {
			g.unanswered.Wait()
			g.out.flush()
			close(flushed)
		}()
		select {
		case <-flushed:
		case <-time.After(cmp.Or(g.options.Grace, 10*time.Second)):
		}
		g.out.fail(ErrClosed)
		close(g.closed)
	})
}

// Send queues one frame, which ends in a newline, beside those of the SDK. It blocks while the queue is full.
func (g *Gate) Send(frame []byte) error { return g.send(frame, true) }

// SendSoon is Send for a frame that nobody waits for. In a burst it may stay for a millisecond, to share a write with others.
func (g *Gate) SendSoon(frame []byte) error { return g.send(frame, false) }

func (g *Gate) send(frame []byte, urgent bool) error {
	if g.options.Tap != nil {
		g.options.Tap(true, frame[:len(frame)-1])
	}
	return g.out.push(frame, urgent)
}

// Unblock makes room for the senders that wait for the peer to read, and for a good many more.
func (g *Gate) Unblock() { g.out.unblock() }

// Read is for the SDK.
func (g *Gate) Read(p []byte) (int, error) {
	// The SDK first offers its whole buffer of 1 MiB, of which it will use little: the system may have those pages back.
	// That is only advice, so a refusal does no harm.
	g.firstRead.Do(func() { _ = unix.Madvise(p[:len(p)-len(p)%os.Getpagesize()], unix.MADV_DONTNEED) })
	if len(g.unread) == 0 {
		select {
		case g.unread = <-g.toSDK:
		case <-g.closed:
			return 0, io.EOF
		}
	}
	n := copy(p, g.unread)
	if g.unread = g.unread[n:]; len(g.unread) == 0 {
		g.unread = nil
	}
	return n, nil
}

// Write is for the SDK, which writes one frame a call, with the id right after the version.
func (g *Gate) Write(frame []byte) (int, error) {
	rest, hasID := bytes.CutPrefix(frame, []byte(`{"jsonrpc":"2.0","id":`))
	if IsWithdrawal(frame) && g.Err() != nil {
		return len(frame), nil // The call has failed already, and this could follow the last response.
	} else if !hasID {
		return len(frame), g.Send(frame)
	}
	id := gjson.GetBytes(frame, "id").Raw
	rest = rest[len(id):]
	if bytes.HasPrefix(rest, []byte(`,"method"`)) {
		if err := g.expect(id); err != nil {
			return 0, err
		}
		return len(frame), g.Send(frame)
	}
	g.mu.Lock()
	call := g.incoming[id]
	delete(g.incoming, id)
	g.mu.Unlock()
	err := g.Send(frame)
	if call != nil {
		// The SDK holds its write lock here, and a hook may send.
		go g.answered(call, bytes.HasPrefix(rest, []byte(`,"result"`)))
	}
	return len(frame), err
}

// IsWithdrawal reports whether a frame of the SDK takes back one of its requests.
func IsWithdrawal(frame []byte) bool {
	return bytes.HasPrefix(frame, []byte(`{"jsonrpc":"2.0","method":"$/cancel_request"`))
}

func (g *Gate) expect(id string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return ErrClosed
	}
	g.outgoing[id], g.latest = true, id
	return nil
}

func (g *Gate) answered(call *Call, ok bool) {
	defer g.unanswered.Done()
	defer call.Release()
	if call.after != nil {
		call.after(ok)
	}
}

func (g *Gate) end(cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return
	}
	g.err = cause
	for id := range g.outgoing {
		go g.pass(ErrorFrame(json.RawMessage(id), CodeInternal, "peer disconnected before response"))
	}
	close(g.ended)
}

func (g *Gate) pass(frame []byte) {
	select {
	case g.toSDK <- frame:
	case <-g.closed:
	}
}

func (g *Gate) receive() {
	for g.Err() == nil {
		frame, err := g.in.Next()
		if err == nil {
			err = g.route(frame)
		}
		if bad, ok := errors.AsType[*BadFrame](err); ok {
			g.skip(bad)
		} else if err != nil {
			g.end(err)
		}
	}
}

func (g *Gate) route(frame []byte) error {
	if g.options.Tap != nil {
		g.options.Tap(false, frame)
	}
	header, err := ParseHeader(frame)
	if err == nil {
		g.spread = spreadObject{}
	} else if g.options.Client {
		if object := g.spread.add(frame); object != nil {
			return g.routeSpread(object)
		}
	}
	if bad, isBad := errors.AsType[*BadFrame](err); isBad && bad.Code == CodeParse && g.options.Client {
		return g.routeAmidNoise(frame, bad)
	}
	if err != nil {
		return err
	}
	return g.dispatch(header, frame)
}

func (g *Gate) dispatch(header Header, frame []byte) error {
	switch {
	case header.IsRequest():
		return g.admit(header, frame)
	case header.IsResponse():
		if id := g.unquotedID(header.ID); id != nil {
			header.ID = id
			g.settle(id, encode(header))
		} else if header.ID != nil {
			g.settle(header.ID, terminated(frame))
		} else if g.options.Client && header.Error != nil && header.Error.Code == CodeParse {
			g.failLatest(header)
		}
	case g.options.Notification == nil || header.Method == "$/cancel_request":
		g.pass(terminated(frame))
	default:
		g.options.Notification(header.Method, gjson.ParseBytes(header.Params))
	}
	return nil
}

func terminated(frame []byte) []byte { return append(frame[:len(frame):len(frame)], '\n') }

// unquotedID returns the numeric id of an open call of ours that the peer has given back as a string, or nil.
func (g *Gate) unquotedID(id json.RawMessage) json.RawMessage {
	number := bytes.Trim(id, `"`)
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(number) == len(id) || !g.outgoing[string(number)] {
		return nil
	}
	return number
}

// settle passes on the response to a call of ours.
func (g *Gate) settle(id json.RawMessage, frame []byte) {
	g.mu.Lock()
	delete(g.outgoing, string(id))
	g.mu.Unlock()
	g.pass(frame)
}

// failLatest takes a parse error for the answer to our last call, if that is open. A peer that cannot read a request
// does not know its id, and will send no other answer.
func (g *Gate) failLatest(response Header) {
	g.mu.Lock()
	id, open := g.latest, g.outgoing[g.latest]
	g.mu.Unlock()
	if open {
		response.ID = json.RawMessage(id)
		g.settle(response.ID, encode(response))
	}
}

func (g *Gate) admit(header Header, frame []byte) error {
	echoed, _ := json.Marshal(header.ID) // as the SDK will write it
	call := &Call{Method: header.Method, Params: header.Params}
	g.mu.Lock()
	ended, taken := g.err, g.incoming[string(echoed)] != nil
	if ended == nil && !taken {
		g.incoming[string(echoed)] = call
		g.unanswered.Add(1)
	}
	g.mu.Unlock()
	switch {
	case ended != nil:
		return ended
	case taken:
		return &BadFrame{Code: CodeInvalidRequest, Reason: "has the id of a request that is still open", Size: len(frame)}
	case g.options.Request != nil:
		g.options.Request(call)
	}
	if header.Params = call.repaired; header.Params != nil {
		frame = encode(header)
	} else {
		frame = terminated(frame)
	}
	if len(frame) > MaxFrame {
		_, err := g.Write(ErrorFrame(echoed, CodeInvalidRequest, "the frame is past the limit of 10 MiB"))
		return err
	}
	g.pass(frame)
	if call.held != nil {
		select {
		case <-call.held:
		case <-g.ended:
		}
	}
	return nil
}

// skip answers a bad frame. If that was the response to a call of ours, the call fails instead.
func (g *Gate) skip(bad *BadFrame) {
	if g.options.Skipped != nil {
		g.options.Skipped(bad)
	}
	g.mu.Lock()
	awaited := bad.Method == "" && g.outgoing[string(bad.ID)]
	g.mu.Unlock()
	if awaited {
		g.settle(bad.ID, ErrorFrame(bad.ID, CodeInternal, bad.Error()))
		return
	}
	id := bad.ID
	if gjson.GetBytes(bad.Head, "result").Exists() || gjson.GetBytes(bad.Head, "error").Exists() {
		id = nil // It is one of ours, and the peer may have a call of its own under the same id.
	}
	if id != nil || !g.options.Client {
		_ = g.Send(ErrorFrame(id, bad.Code, bad.Error())) // a failed queue ends the gate by itself
	}
}
