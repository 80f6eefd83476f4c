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
	"cmp"
	"encoding/json"
	"io"
	"sync"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// stallLimit is how long one write may block before the connection ends.
const stallLimit = time.Minute

// Options are all optional. Notification, Request and Skipped run on the reading goroutine, in wire order:
// they must never wait for the peer's next frame.
type Options struct {
	// Notification takes every notification but $/cancel_request in place of the SDK.
	Notification func(method string, params json.RawMessage)
	// Request sees each request before the SDK does.
	Request func(*Call)
	// Skipped learns of each line that was not passed on.
	Skipped func(*jsonrpc.BadFrame)
	// Withdrawn is called when the SDK has taken back one of our requests, once that frame is queued.
	Withdrawn func()
	// Tap sees each line that is read or sent, without its newline, from any goroutine. It must not keep it.
	Tap func(outgoing bool, frame []byte)
	// Client leaves lines without an id unanswered: an agent that logs what it reads would log the answer too.
	// It also reads the frames of a line that holds other output.
	Client bool
	// Grace is how long Close waits for replies to get out. The default is ten seconds.
	Grace time.Duration
}

// Gate is the reader and the writer to give to the SDK.
type Gate struct {
	options Options
	in      *jsonrpc.Reader
	out     *output

	// spread belongs to the reading goroutine.
	spread spreadObject

	toSDK chan []byte
	// unread is the rest of the line that the SDK is reading.
	unread []byte

	// incoming holds the peer's requests, and outgoing ours. Additions happen under mu, so that none follows the end.
	incoming jsonrpc.Pending[*Call]
	outgoing jsonrpc.Pending[struct{}]
	// unanswered counts the peer's requests whose response or After hook is still to come.
	unanswered sync.WaitGroup

	ended, closed chan struct{}
	closing       sync.Once

	mu         sync.Mutex
	err        error
	latestCall json.RawMessage
}

// New makes a gate that reads nothing before Start, and that must be closed. Each Write to out holds one or more whole lines.
// The caller closes in and out, which also frees a goroutine that is blocked on either.
func New(in io.Reader, out io.Writer, options Options) *Gate {
	g := &Gate{
		options: options,
		in:      jsonrpc.NewReader(in),
		toSDK:   make(chan []byte),
		ended:   make(chan struct{}),
		closed:  make(chan struct{}),
	}
	g.out = startOutput(out, stallLimit, g.end)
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
		g.out.abort(ErrClosed)
		close(g.closed)
	})
}

// Send queues one line beside those of the SDK. It blocks while the queue is full.
func (g *Gate) Send(line []byte) error {
	if g.options.Tap != nil {
		g.options.Tap(true, line[:len(line)-1])
	}
	return g.out.queue.PutLines(line)
}

// Unblock makes room for the senders that wait for the peer to read, and for 16 MiB more.
func (g *Gate) Unblock() { g.out.queue.MakeRoom(headroom) }

// end records the first cause, and fails our pending calls.
func (g *Gate) end(cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return
	}
	g.err = cause
	for _, id := range g.outgoing.IDs() {
		go g.passToSDK(jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, "peer disconnected before response"))
	}
	close(g.ended)
}
