package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// visit is one entry into a state: its questions, hooks and attempts.
type visit struct {
	exec   *execution
	frame  *frame
	state  *workflow.State
	path   run.Path
	result *run.Result
	// exit is set if a state in a loop's body routed out of the loop.
	exit *route
	// prepared is nil until an approval or an attempt needs the state's templates interpolated.
	prepared *job
	// file is the script or prompt file that was read to prepare the job.
	file *run.FileVersion
	// tracker takes the snapshots of an agent state's current attempt. It is nil outside a repository.
	tracker *changeTracker
	// expiry is the cause with which the visit's context ends when its time is up. It is nil without a timeout.
	expiry *domain.Error
	// deadline is about when that is, for a wait that would be in vain.
	deadline time.Time
}

// visit runs a state that is not a terminal, and records its result in the scope.
func (f *frame) visit(ctx context.Context, state *workflow.State) (*visit, error) {
	f.visits[state.Name]++
	v := &visit{exec: f.exec, frame: f, state: state, path: f.path.Child(state.Name, f.visits[state.Name])}
	timeout, err := v.applySettings()
	if err != nil {
		broken := precomputedJob(fatal(err))
		v.prepared = &broken
	}
	v.result, err = v.confirm(ctx)
	if err != nil {
		return nil, err
	}
	if v.result != nil {
		f.record(v)
		return v, nil
	}
	if state.Isolation.Worktree {
		v.leaveUserTree(ctx)
	}
	if state.IsolatesItself() && (v.prepared == nil || !v.prepared.precomputed) {
		err = v.performIsolated(ctx, f, timeout)
	} else {
		err = v.perform(ctx, f, timeout)
	}
	if err == nil && state.Isolation.Worktree {
		v.checkpoint(ctx)
	}
	return v, err
}

// perform runs the visit's hooks and attempts, and records its result in the frame from which it was made.
func (v *visit) perform(ctx context.Context, f *frame, timeout time.Duration) (err error) {
	state := v.state
	limited, cancel := v.limit(ctx, timeout)
	defer cancel()
	var refusal *run.Result
	if !v.hasFinalResult() {
		if state.Type == workflow.AgentType && len(state.Pre) > 0 {
			v.checkpoint(ctx)
		}
		refusal, err = v.stateHook(limited, state.Pre, preHook)
		if err != nil {
			return err
		}
	}
	if refusal != nil {
		refusal.Causes = nil // A resume starts the visit anew, since its post hook may undo what the earlier actions did.
		v.result, err = v.recordWithoutRunningAs(ctx, refusal, "")
	} else {
		v.result, err = v.attempts(limited)
	}
	if err != nil {
		return err
	}
	f.record(v)
	if len(state.Post) == 0 {
		return nil
	}
	// Post hooks get time of their own, so that they can tidy up after a timeout.
	limited, cancel = v.limit(ctx, timeout)
	defer cancel()
	failure, err := v.stateHook(limited, state.Post, postHook)
	if failure != nil && v.result.Succeeded() {
		v.failAfterwards(failure)
		f.record(v)
	}
	return err
}

func (v *visit) timeout() (time.Duration, error) {
	if !v.state.Timeout.IsSet() {
		return 0, nil
	}
	text, err := v.frame.text(v.state.Timeout)
	if err != nil {
		return 0, err
	}
	timeout, err := domain.ParseDuration(text, time.Second)
	if err != nil {
		return 0, fmt.Errorf("%s: timeout: %w", v.state.Timeout.Pos, err)
	}
	return timeout, nil
}

func (v *visit) limit(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	v.expiry = domain.Errorf(domain.TimedOut, "timed out after %s", timeout)
	v.deadline = v.exec.engine.Clock.Now().Add(timeout)
	return v.exec.engine.Shell.WithTimeout(ctx, timeout, v.expiry)
}

// attempts runs the state, and again as often as its retry key allows. It returns the last result.
func (v *visit) attempts(ctx context.Context) (*run.Result, error) {
	for attempt := 1; ; attempt++ {
		v.exit = nil
		prepare := func() job {
			work := v.withAttemptTimeout(v.job())
			work.assess = func(result *run.Result) { v.countAgentFailures(result, attempt) }
			return work
		}
		result, err := v.exec.effects.perform(ctx, v.path.Attempt(attempt), v.describe(attempt), v.expiry, prepare)
		if err != nil || !v.retries(result, attempt) {
			return result, err
		}
		waitedBefore := v.exec.history.Result(v.path.Attempt(attempt)) != nil && v.exec.history.Started(v.path.Attempt(attempt+1)) != nil
		if !waitedBefore {
			v.waitToRetry(ctx, attempt)
		}
	}
}

// retries reports whether another attempt follows this result.
func (v *visit) retries(result *run.Result, attempt int) bool {
	retry := v.state.Retry
	if retry == nil || attempt >= retry.MaxAttempts || result.Succeeded() || result.Fatal {
		return false
	}
	switch result.Error.Kind {
	case domain.Denied, domain.NotInstalled, domain.NotSignedIn, domain.RateLimited:
		return false
	case domain.TimedOut:
		return result.ExitCode != exitInterrupted
	}
	return v.state.Type != workflow.StepType || len(retry.ExitCodes) == 0 || slices.Contains(retry.ExitCodes, result.ExitCode)
}

// hasFinalResult reports whether an earlier execution recorded the visit's last attempt.
func (v *visit) hasFinalResult() bool {
	for attempt := 1; ; attempt++ {
		result := v.exec.history.Result(v.path.Attempt(attempt))
		if result == nil {
			return false
		}
		if !v.retries(result, attempt) {
			return true
		}
	}
}

func (v *visit) describe(attempt int) run.StepInfo {
	info := v.frame.stepInfo(v.state.Name, v.state.Type)
	info.AwaitsMerge = v.path == v.frame.mergedVisit
	info.LastPostCommand = v.lastPostCommand()
	info.Description = v.state.Description
	info.FansOut = v.state.FansOut()
	if v.state.Retry != nil && v.state.Retry.MaxAttempts > 1 {
		info.Attempt = attempt
		info.MaxAttempts = v.state.Retry.MaxAttempts
	}
	return info
}

// job interpolates the state once, so that what was approved is what every attempt runs.
func (v *visit) job() job {
	if v.prepared == nil {
		work, err := v.prepare()
		if err != nil {
			work = precomputedJob(fatal(err))
		}
		work.file = v.file
		v.prepared = &work
	}
	return *v.prepared
}
