package transport

import (
	"context"
	"sync"
)

// queueLimit is the number of waiting bytes at which a queue holds up its writers.
const queueLimit = 128 << 10

// queue passes frames from any number of writers to one reader, who takes all that wait at once.
type queue struct {
	ctx             context.Context
	filled, drained chan struct{}

	mu    sync.Mutex
	lines []byte
	used  bool

	// batch was last taken, and unread is the part of it that Read has yet to return.
	batch, unread []byte
}

func newQueue(ctx context.Context) *queue {
	return &queue{ctx: ctx, filled: make(chan struct{}, 1), drained: make(chan struct{}, 1)}
}

func signal(waiter chan struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// offer adds a copy of frame, unless the queue is full.
func (q *queue) offer(frame []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.lines) >= queueLimit {
		return false
	}
	q.lines, q.used = append(append(q.lines, frame...), '\n'), true
	signal(q.filled)
	return true
}

// put adds a copy of frame, as soon as there is room.
func (q *queue) put(frame []byte) error {
	for waited := false; q.ctx.Err() == nil; waited = true {
		if q.offer(frame) {
			if waited {
				signal(q.drained) // Another writer may be waiting too.
			}
			return nil
		}
		select {
		case <-q.drained:
		case <-q.ctx.Done():
		}
	}
	return context.Cause(q.ctx)
}

// take returns the waiting lines, which are valid until the next call.
func (q *queue) take() []byte {
	if cap(q.batch) > 2*queueLimit {
		q.batch = nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.batch, q.lines = q.lines, q.batch[:0]
	signal(q.drained)
	return q.batch
}

// unused reports whether no frame has ever been put.
func (q *queue) unused() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.used
}

// Read returns the reason for the queue's end only after all of its lines.
func (q *queue) Read(into []byte) (int, error) {
	for len(q.unread) == 0 {
		ended := context.Cause(q.ctx)
		if q.unread = q.take(); len(q.unread) > 0 {
			break
		}
		if ended != nil {
			return 0, ended
		}
		select {
		case <-q.filled:
		case <-q.ctx.Done():
		}
	}
	n := copy(into, q.unread)
	q.unread = q.unread[n:]
	return n, nil
}
