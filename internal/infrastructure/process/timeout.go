package process

import (
	"context"
	"sync"
	"time"
)

// timeout is a limit in the time of Supervisor.activeTime. A context holds its innermost one under timeoutKey.
type timeout struct {
	// mu is held while the timeout is paused.
	mu       sync.Mutex
	deadline time.Time
}

type timeoutKey struct{}

// WithTimeout implements ports.Shell.
func (s *Supervisor) WithTimeout(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	t := &timeout{deadline: s.activeTime().Add(limit)}
	ctx, cancel := context.WithCancelCause(context.WithValue(parent, timeoutKey{}, t))
	go func() {
		for left := limit; left > 0; left = s.timeLeft(t) {
			select {
			case <-time.After(left):
			case <-ctx.Done():
				return
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}

func (s *Supervisor) timeLeft(t *timeout) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.deadline.Sub(s.activeTime())
}

// PauseTimeout implements ports.TimeoutPauser.
func (s *Supervisor) PauseTimeout(ctx context.Context) (resume func()) {
	t, found := ctx.Value(timeoutKey{}).(*timeout)
	if !found {
		return func() {}
	}
	t.mu.Lock()
	start := s.activeTime()
	return func() {
		t.deadline = t.deadline.Add(s.activeTime().Sub(start))
		t.mu.Unlock()
	}
}
