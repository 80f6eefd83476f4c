package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// exitAttemptTimeout is the exit code of an attempt that reached attempt_timeout. The command timeout(1) uses it too.
const exitAttemptTimeout = 124

// attemptTimer ends an attempt at retry.attempt_timeout. A wait for a usage limit holds it, so that a limit uses up no attempt.
type attemptTimer struct {
	shell  ports.Shell
	limit  time.Duration
	expiry *domain.Error
	end    context.CancelCauseFunc
	// outer is the timer of an attempt around this one, or nil.
	outer *attemptTimer

	mu    sync.Mutex
	holds int
	stop  context.CancelFunc
}

// attemptTimerKey is the key under which a context holds its innermost attemptTimer.
type attemptTimerKey struct{}

// withAttemptTimeout returns a job that fails, and can be retried, if it outlasts retry.attempt_timeout.
func (v *visit) withAttemptTimeout(work job) job {
	if v.state.Retry == nil || v.state.Retry.AttemptTimeout == 0 || work.precomputed {
		return work
	}
	do := work.do
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		timer := &attemptTimer{shell: v.exec.engine.Shell, limit: v.state.Retry.AttemptTimeout}
		timer.expiry = domain.Errorf(domain.TimedOut, "the attempt timed out after %s", timer.limit)
		timer.outer, _ = ctx.Value(attemptTimerKey{}).(*attemptTimer)
		limited, end := context.WithCancelCause(context.WithValue(ctx, attemptTimerKey{}, timer))
		defer end(nil)
		timer.end = end
		timer.start()
		defer timer.hold()

		result, err := do(limited, path)
		if result == nil {
			result = &run.Result{}
		}
		if ctx.Err() != nil || !errors.Is(context.Cause(limited), timer.expiry) || finishedByItself(v.state.Type, result) {
			return result, err
		}
		result.Status = run.Failed
		result.ExitCode = exitAttemptTimeout
		result.Error = timer.expiry
		if v.state.Type.HasChildren() {
			result.Causes = []run.Path{path.Part("timeout")}
			v.exec.effects.dropParkedCalls(limited, path)
		}
		return result, nil
	}
	return work
}

// start gives the attempt its whole time. The caller holds mu, or has not shared the timer yet.
func (t *attemptTimer) start() {
	running, stop := t.shell.WithTimeout(context.Background(), t.limit, t.expiry)
	t.stop = stop
	context.AfterFunc(running, func() {
		if errors.Is(context.Cause(running), t.expiry) {
			t.end(t.expiry)
		}
	})
}

func (t *attemptTimer) hold() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holds++
	t.stop()
}

func (t *attemptTimer) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holds--
	if t.holds == 0 {
		t.start()
	}
}

// holdAttemptTimers stops the timers of all attempts around ctx. The result starts them anew.
func holdAttemptTimers(ctx context.Context) (release func()) {
	innermost, _ := ctx.Value(attemptTimerKey{}).(*attemptTimer)
	for timer := innermost; timer != nil; timer = timer.outer {
		timer.hold()
	}
	return func() {
		for timer := innermost; timer != nil; timer = timer.outer {
			timer.release()
		}
	}
}
