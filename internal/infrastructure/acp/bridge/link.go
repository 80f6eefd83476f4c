package bridge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// link is one attempt at a connection to the agent. It takes frames while it is still dialling.
type link struct {
	cancel context.CancelFunc
	// in ends with the reason for which the link has failed, or never came about.
	in chan incoming
	// out holds the frames for the agent. It has no limit, because the bridge must never wait for the agent.
	out *jsonrpc.Queue
	// ready is set once the agent has answered initialize. Only then may stream be used.
	ready  bool
	stream io.ReadWriteCloser
	// pending holds what to do with the response to each of our requests.
	pending jsonrpc.Pending[func(response []byte)]
}

// incoming is a frame, or why there is none.
type incoming struct {
	frame []byte
	err   error
}

// openLink dials after a pause. The link is closed when ctx ends.
func (o Options) openLink(ctx context.Context, pause time.Duration) *link {
	ctx, cancel := context.WithCancel(ctx)
	l := &link{cancel: cancel, in: make(chan incoming, backlog), out: jsonrpc.NewQueue(ctx, math.MaxInt)}
	time.AfterFunc(pause, func() {
		stream, err := o.Dial(ctx)
		if err != nil {
			l.in <- incoming{err: err}
			return
		}
		context.AfterFunc(ctx, func() { _ = stream.Close() })
		l.stream = stream
		go func() {
			_ = l.out.Drain(stream)
			_ = stream.Close() // The reader then reports the end of the link.
		}()
		readFrames(ctx, stream, l.in)
	})
	return l
}

// send keeps the order of its calls, and never waits. An empty link drops the frame.
func (l *link) send(frame []byte) {
	if l.out != nil {
		_ = l.out.Put(frame) // The reader reports a link that has ended.
	}
}

// readFrames ends with the first error that is not a bad frame.
func readFrames(ctx context.Context, in io.Reader, frames chan<- incoming) {
	for reader := jsonrpc.NewReader(in); ; {
		frame, err := reader.Next()
		select {
		case frames <- incoming{bytes.Clone(frame), err}:
		case <-ctx.Done():
			return
		}
		if _, bad := errors.AsType[*jsonrpc.BadFrame](err); err != nil && !bad {
			return
		}
	}
}
