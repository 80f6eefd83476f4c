package bridge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"awf/internal/infrastructure/acp/gate"
)

// link is one attempt at a connection to the agent. It takes frames while it is still dialling.
type link struct {
	cancel context.CancelFunc
	// in ends with the reason for which the link has failed, or never came about.
	in chan incoming
	// written is closed once the dialling and all writes so far are over. Only then may stream be used, if it is set.
	written chan struct{}
	stream  io.ReadWriteCloser
	// ready is set once the agent has answered initialize.
	ready bool
	// awaited holds what to do with the response to each request, by its id.
	awaited map[string]func(response []byte)
}

// incoming is a frame, or why there is none.
type incoming struct {
	frame []byte
	err   error
}

// openLink dials after a pause. The link is closed when ctx ends.
func (o Options) openLink(ctx context.Context, pause time.Duration) *link {
	ctx, cancel := context.WithCancel(ctx)
	dialled := make(chan struct{})
	l := &link{cancel: cancel, in: make(chan incoming, backlog), written: dialled, awaited: map[string]func([]byte){}}
	time.AfterFunc(pause, func() {
		stream, err := o.Dial(ctx)
		l.stream = stream
		close(dialled)
		if err != nil {
			l.in <- incoming{err: err}
			return
		}
		context.AfterFunc(ctx, func() { _ = stream.Close() })
		readFrames(ctx, stream, l.in)
	})
	return l
}

// send keeps the order of its calls, and never waits. An empty link drops the frame.
func (l *link) send(frame []byte) {
	if l.written == nil {
		return
	}
	earlier, written := l.written, make(chan struct{})
	l.written = written
	go func() {
		defer close(written)
		if <-earlier; l.stream == nil {
			return
		}
		if _, err := l.stream.Write(append(slices.Clip(frame), '\n')); err != nil {
			_ = l.stream.Close() // The reader reports it.
		}
	}()
}

// readFrames ends with the first error that is not a bad frame.
func readFrames(ctx context.Context, in io.Reader, frames chan<- incoming) {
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
}
