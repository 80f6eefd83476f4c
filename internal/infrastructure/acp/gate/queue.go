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
	// linger is the longest that a frame which is not urgent waits for others, and fullBatch the size at which it stops.
	linger    = time.Millisecond
	fullBatch = 32 << 10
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
	// due holds a token once what waits should wait no longer.
	due chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	waiting []byte
	// extra raises the limit.
	extra   int
	writing bool
	err     error
}

func (q *queue) push(frame []byte, urgent bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.err == nil && len(q.waiting) >= queueLimit+q.extra {
		q.changed.Wait()
	}
	if q.err != nil {
		return q.err
	}
	q.waiting = append(q.waiting, frame...)
	if len(q.due) == 0 && (urgent || len(q.waiting) >= fullBatch) {
		q.due <- struct{}{}
	}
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

// drain writes at once. What has piled up meanwhile is part of a burst, and waits for the rest of it.
func (q *queue) drain() {
	watchdog := time.AfterFunc(q.stall, func() { q.fail(ErrStalled) })
	defer watchdog.Stop()
	for batch := q.take(nil); ; batch = q.take(batch[:0]) {
		if _, err := q.out.Write(batch); err != nil {
			q.fail(err)
		}
		if q.rest(batch) {
			return
		}
		select {
		case <-q.due:
		case <-time.After(linger):
		}
		watchdog.Reset(q.stall)
	}
}

// take swaps what waits for a spare buffer.
func (q *queue) take(spare []byte) (batch []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.due) > 0 {
		<-q.due
	}
	batch, q.waiting = q.waiting, spare
	q.changed.Broadcast()
	return batch
}

// rest ends the writing if nothing waits, and keeps a small spare buffer for the next frame.
func (q *queue) rest(spare []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) > 0 {
		return false
	}
	if q.writing, q.waiting = false, nil; cap(spare) <= readBuffer {
		q.waiting = spare[:0]
	}
	q.changed.Broadcast()
	return true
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
