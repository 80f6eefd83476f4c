package jsonrpc

import (
	"context"
	"io"
	"sync"
)

// Queue passes lines in order from any number of writers to one reader, who takes all that wait at once.
// It ends with its context: writers then get the context's cause, and the reader gets it after the last line.
type Queue struct {
	ctx   context.Context
	limit int
	// ready gets a token when lines are added.
	ready chan struct{}
	// unread is what Read has taken and not yet returned. It belongs to the reader.
	unread []byte

	mu      sync.Mutex
	hasRoom sync.Cond
	lines   []byte
	// extra is added to limit.
	extra int
}

// NewQueue makes a queue whose writers block while limit bytes or more are waiting.
func NewQueue(ctx context.Context, limit int) *Queue {
	q := &Queue{ctx: ctx, limit: limit, ready: make(chan struct{}, 1)}
	q.hasRoom.L = &q.mu
	context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.hasRoom.Broadcast()
	})
	return q
}

// Put adds a copy of a frame, as soon as there is room.
func (q *Queue) Put(frame []byte) error { return q.PutLines(Line(frame)) }

// PutLines is Put for frames that have their newlines already.
func (q *Queue) PutLines(lines []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.ctx.Err() == nil && len(q.lines) >= q.limit+q.extra {
		q.hasRoom.Wait()
	}
	if err := context.Cause(q.ctx); err != nil {
		return err
	}
	q.lines = append(q.lines, lines...)
	if len(q.ready) == 0 {
		q.ready <- struct{}{}
	}
	return nil
}

// MakeRoom raises the limit so that at least size more bytes fit.
func (q *Queue) MakeRoom(size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.extra = len(q.lines) + size
	q.hasRoom.Broadcast()
}

// Ready yields a value when there may be lines to Take.
func (q *Queue) Ready() <-chan struct{} { return q.ready }

// Take removes and returns the waiting lines, if there are any. It never blocks.
func (q *Queue) Take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines := q.lines
	q.lines = nil
	q.hasRoom.Broadcast()
	return lines
}

// next waits for lines, or for the end of the queue.
func (q *Queue) next() ([]byte, error) {
	for {
		ended := context.Cause(q.ctx) // This comes before Take, so that no line is left behind.
		if lines := q.Take(); len(lines) > 0 {
			return lines, nil
		}
		if ended != nil {
			return nil, ended
		}
		select {
		case <-q.ready:
		case <-q.ctx.Done():
		}
	}
}

// Read implements io.Reader.
func (q *Queue) Read(into []byte) (int, error) {
	if len(q.unread) == 0 {
		lines, err := q.next()
		if err != nil {
			return 0, err
		}
		q.unread = lines
	}
	n := copy(into, q.unread)
	q.unread = q.unread[n:]
	if len(q.unread) == 0 {
		q.unread = nil // An idle connection must not keep its last batch in memory.
	}
	return n, nil
}

// Drain writes the lines to out, whole ones in each Write. It returns the error of a write, or why the queue has ended.
func (q *Queue) Drain(out io.Writer) error {
	for {
		lines, err := q.next()
		if err != nil {
			return err
		}
		if _, err := out.Write(lines); err != nil {
			return err
		}
	}
}
