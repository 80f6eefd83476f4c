package transport

import (
	"context"
	"sync"
)

// batchLimit is the number of waiting bytes at which a queue holds up its writers.
const batchLimit = 128 << 10

// queue passes frames from any number of writers to one reader, who takes all that wait at once.
type queue struct {
	ctx context.Context
	// batch holds the waiting lines. A writer takes them back to add its own.
	batch   chan []byte
	writing sync.Mutex
	unread  []byte
}

func newQueue(ctx context.Context) *queue { return &queue{ctx: ctx, batch: make(chan []byte, 1)} }

// put adds a copy of frame, as soon as there is room.
func (q *queue) put(frame []byte) error {
	q.writing.Lock()
	defer q.writing.Unlock()
	if q.ctx.Err() != nil {
		return context.Cause(q.ctx)
	}
	lines := q.take()
	if len(lines) >= batchLimit {
		q.batch <- lines
		lines = nil
	}
	select {
	case q.batch <- append(append(lines, frame...), '\n'):
	case <-q.ctx.Done():
	}
	return context.Cause(q.ctx)
}

// take returns the waiting lines, if there are any.
func (q *queue) take() []byte {
	select {
	case lines := <-q.batch:
		return lines
	default:
		return nil
	}
}

// Read returns the reason for the queue's end only after its lines.
func (q *queue) Read(into []byte) (int, error) {
	if len(q.unread) == 0 {
		select {
		case q.unread = <-q.batch:
		case <-q.ctx.Done():
			if q.unread = q.take(); q.unread == nil {
				return 0, context.Cause(q.ctx)
			}
		}
	}
	n := copy(into, q.unread)
	if q.unread = q.unread[n:]; len(q.unread) == 0 {
		q.unread = nil
	}
	return n, nil
}
