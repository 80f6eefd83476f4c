package gate

import (
	"context"
	"errors"
	"io"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"
)

const (
	// queueLimit is how many bytes may wait before senders block.
	queueLimit = 256 << 10
	// headroom is how many more bytes may follow an Unblock.
	headroom = 16 << 20
)

// Reasons for which a gate takes no more frames.
var (
	ErrStalled = errors.New("the peer stopped reading")
	ErrClosed  = errors.New("the connection is closed")
)

// output writes queued lines to the peer in the background.
type output struct {
	queue *jsonrpc.Queue
	// endQueue refuses further lines. Those that wait are still written.
	endQueue context.CancelCauseFunc
	// finished is done once nothing more will be written.
	finished context.Context
	finish   context.CancelFunc
}

// startOutput calls failed if a write fails or takes longer than stall, and when the queue has ended.
func startOutput(out io.Writer, stall time.Duration, failed func(error)) *output {
	ctx, endQueue := context.WithCancelCause(context.Background())
	o := &output{queue: jsonrpc.NewQueue(ctx, queueLimit), endQueue: endQueue}
	o.finished, o.finish = context.WithCancel(context.Background())
	fail := func(err error) {
		o.abort(err)
		failed(err)
	}
	go func() { fail(o.queue.Drain(timedWriter{out, stall, func() { fail(ErrStalled) }})) }()
	return o
}

// flush refuses further lines, and waits until those before are written or the output has failed.
func (o *output) flush() {
	o.endQueue(ErrClosed)
	<-o.finished.Done()
}

// abort refuses further lines, and drops those that wait.
func (o *output) abort(cause error) {
	o.endQueue(cause)
	o.queue.Take()
	o.finish()
}

// timedWriter calls timedOut when one write takes longer than limit.
type timedWriter struct {
	out      io.Writer
	limit    time.Duration
	timedOut func()
}

func (w timedWriter) Write(lines []byte) (int, error) {
	defer time.AfterFunc(w.limit, w.timedOut).Stop()
	return w.out.Write(lines)
}
