package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"awf/internal/domain/run"
)

// shortestShownDelay is the shortest delay before a retry that is recorded and shown as a wait.
const shortestShownDelay = 5 * time.Second

// wait sleeps until a wait is over, and tells the views. It returns the cause if ctx ends first.
func (exec *execution) wait(ctx context.Context, path run.Path, wait run.Wait) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	exec.recorder.emit(run.Event{Kind: run.WaitStarted, Path: path, Wait: &wait})
	err := exec.engine.Clock.SleepUntil(ctx, wait.Until)
	exec.recorder.emit(run.Event{Kind: run.WaitEnded, Path: path})
	return err
}

// waitToRetry waits out the delay after a failed attempt. If ctx ends meanwhile, the next attempt tells a timeout from a cancel.
func (v *visit) waitToRetry(ctx context.Context, attempt int) {
	clock := v.exec.engine.Clock
	delay := v.state.Retry.Delay(attempt, rand.Float64())
	until := clock.Now().Add(delay)
	if delay < shortestShownDelay {
		_ = clock.SleepUntil(ctx, until)
		return
	}
	next := fmt.Sprintf("attempt %d of %d", attempt+1, v.state.Retry.MaxAttempts)
	_ = v.exec.wait(ctx, v.path.Attempt(attempt+1), run.Wait{State: v.state.Name, For: next, Until: until})
}
