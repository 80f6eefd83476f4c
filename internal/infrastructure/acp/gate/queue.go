package gate

import (
	"errors"
	"io"
	"sync"
	"time"
)

const (
	// queueLimit is how many bytes may wait before senders block.
	queueLimit = 256 << 10
	// headroom is how many more may follow an Unblock.
	headroom = 16 << 20
)

// Reasons for which a gate takes no more frames.
var (
	ErrStalled = errors.New("the peer stopped reading")
	ErrClosed  = errors.New("the connection is closed")
)

// queue writes whole frames in order, as many at once as have piled up. It holds no goroutine when idle.
type queue struct {
	out    io.Writer
	stall  time.Duration
	failed func(error)

	mu      sync.Mutex
	changed sync.Cond
	waiting []byte
	// extra raises the limit.
	extra   int
	writing bool
	err     error
}

func (q *queue) push(frame []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.err == nil && len(q.waiting) >= queueLimit+q.extra {
		q.changed.Wait()
	}
	if q.err != nil {
		return q.err
	}
	q.waiting = append(q.waiting, frame...)
	if !q.writing {
		q.writing = true
		go q.drain()
	}
	return nil
}

func (q *queue) unblock() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.extra = len(q.waiting) + headroom
	q.changed.Broadcast()
}

func (q *queue) drain() {
	watchdog := time.AfterFunc(q.stall, func() { q.fail(ErrStalled) })
	defer watchdog.Stop()
	for batch := q.take(nil); len(batch) > 0; batch = q.take(batch[:0]) {
		watchdog.Reset(q.stall)
		if _, err := q.out.Write(batch); err != nil {
			q.fail(err)
		}
	}
}

// take swaps what waits for a spare buffer.
func (q *queue) take(spare []byte) []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.waiting
	q.waiting, q.writing = spare, len(batch) > 0
	if !q.writing && cap(spare) > readBuffer {
		q.waiting = nil
	}
	q.changed.Broadcast()
	return batch
}

func (q *queue) fail(err error) {
	q.mu.Lock()
	if q.err == nil {
		q.err, q.waiting = err, nil
	}
	q.changed.Broadcast()
	q.mu.Unlock()
	q.failed(err)
}

// flush waits until all is written, or the queue has failed.
func (q *queue) flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.err == nil && q.writing {
		q.changed.Wait()
	}
}
