package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const (
	// maxDetail is how much of a command a StepStarted event holds.
	maxDetail = 4 << 10
	// exitInterrupted is the exit code of a step that was timed out, cancelled or killed.
	exitInterrupted = run.NoExitCode
)

// job is a step with its templates interpolated.
type job struct {
	// detail is what the step is shown as.
	detail string
	// review is what an approval shows, if that is more than detail.
	review string
	dir    string
	// file is set if the command or prompt comes from a file.
	file *run.FileVersion
	// do makes one attempt, and reports a failure in its result.
	// It returns an error only if the run is parked or ctx has ended.
	do func(ctx context.Context, path run.Path) (*run.Result, error)
	// precomputed is set if do runs nothing, as when the step could not be prepared.
	precomputed bool
	// assess, if set, may change the result of a step that has ended by itself or timed out, before it is recorded.
	assess func(*run.Result)
}

// precomputedJob returns a job that runs nothing and gives this result.
func precomputedJob(result *run.Result) job {
	return job{precomputed: true, do: func(context.Context, run.Path) (*run.Result, error) { return result, nil }}
}

// fatal returns the result of a step that ends the workflow without taking a route.
func fatal(err error) *run.Result {
	result := run.Failure(err)
	result.Fatal = true
	return result
}

// effects is where a run touches the world. Each step, decision and notice is looked up in the history by its path.
// Only if it is not there is it carried out, and then recorded.
type effects struct {
	history  *replay.History
	recorder *recorder
	secrets  *runSecrets
	// test is nil unless the run is a test.
	test Test

	mu sync.Mutex
	// parkedCalls holds the calls that wait for an answer and have cancel hooks, the innermost first.
	parkedCalls []*frame
}

// perform looks a step's result up, or else runs the step and records it. Replay never prepares a finished step.
// expiry is the cause with which ctx ends when the step's own time is up; any other end of ctx cancels the step.
func (e *effects) perform(
	ctx context.Context, path run.Path, info run.StepInfo, expiry *domain.Error, prepare func() job,
) (*run.Result, error) {
	if result := e.history.Result(path); result != nil {
		restoreInnerResults(ctx, path, info.Type, prepare)
		return result, nil
	}
	expired := func() bool { return expiry != nil && errors.Is(context.Cause(ctx), expiry) }
	cancelled := ctx.Err() != nil && !expired()
	// A call that an earlier execution left open is entered all the same, for the sake of its cancel hooks.
	if cancelled && !e.history.IsOpenCall(path) {
		restoreInnerResults(ctx, path, info.Type, prepare)
		return nil, context.Cause(ctx)
	}

	work := prepare()
	info.Detail = e.secrets.head(work.detail, maxDetail)
	info.Dir = work.dir
	info.File = work.file
	e.recorder.emit(run.Event{Kind: run.StepStarted, Path: path, Step: &info})
	result, err := e.carryOut(ctx, path, work)
	if result == nil {
		result = &run.Result{}
	}
	switch {
	case expired() && finishedByItself(info.Type, result):
		// awf may learn of the end and of the timeout together, as after SIGSTOP. The work is done, so its result stands.
	case expired():
		result.Status = run.Failed
		result.ExitCode = exitInterrupted
		result.Error = expiry
		err = nil
		if info.Type.HasChildren() {
			result.Causes = []run.Path{path.Part("timeout")}
		}
	case isParked(err):
		result.Status = run.Parked
		result.AtBudget = isAtBudget(err)
		result.Error = nil
	case ctx.Err() != nil || err != nil:
		result.Status = run.Cancelled
		result.ExitCode = exitInterrupted
		result.Error = nil
		err = cmp.Or(context.Cause(ctx), err)
	}
	result = e.recorder.spending.withUsage(path, result)
	if err == nil && work.assess != nil {
		work.assess(result)
	}
	if mayLeaveParkedCalls(info, result) {
		e.dropParkedCalls(ctx, path)
	}
	e.recorder.emit(run.Event{Kind: run.StepFinished, Path: path, Result: result})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// mayLeaveParkedCalls reports whether a step can have ended while a call inside it still waits for an answer.
func mayLeaveParkedCalls(info run.StepInfo, result *run.Result) bool {
	return result.Status != run.Parked && (info.Type == workflow.ParallelType || info.FansOut || result.ExitCode == exitInterrupted)
}

// finishedByItself reports whether a result shows that a command or an operation was not cut short.
func finishedByItself(kind workflow.StateType, result *run.Result) bool {
	switch kind {
	case workflow.StepType, workflow.HookType, workflow.CheckType:
		return result.Succeeded() || result.ExitCode > 0
	case workflow.OperationType:
		return result.Succeeded()
	}
	return false
}

// restoreInnerResults brings back the results of the states in a loop or a parallel state that is not to run.
// It enters the state with an ended context, under which steps can only be looked up.
func restoreInnerResults(ctx context.Context, path run.Path, kind workflow.StateType, prepare func() job) {
	if kind.IsGroup() {
		ended, end := context.WithCancel(ctx)
		end()
		_, _ = prepare().do(ended, path)
	}
}

// decide looks a decision up, or else makes and records it. It returns the value or why learn failed,
// and an error only if ctx has ended.
func (e *effects) decide(ctx context.Context, path run.Path, learn func() (domain.Value, error)) (domain.Value, *domain.Error, error) {
	decision, err := e.lookUpDecision(ctx, path, func() *run.Decision { return newDecision(learn()) })
	if err != nil {
		return nil, nil, err
	}
	return decision.Values["value"], decision.Error, nil
}

// lookUpDecision returns the recorded decision, or else records the one that learn makes. It fails only if ctx has ended.
func (e *effects) lookUpDecision(ctx context.Context, path run.Path, learn func() *run.Decision) (*run.Decision, error) {
	if decision := e.history.Decision(path); decision != nil {
		return decision, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	decision := learn()
	e.recorder.decided(path, decision)
	return decision, nil
}

func newDecision(value domain.Value, err error) *run.Decision {
	if err != nil {
		return &run.Decision{Error: domain.Classify(err, domain.ExecutionFailed)}
	}
	return &run.Decision{Values: domain.Values{"value": value}}
}

// noticeOnce shows a notice, unless an earlier execution has shown it.
func (e *effects) noticeOnce(ctx context.Context, path run.Path, notice func() run.Notice) {
	if ctx.Err() == nil && !e.history.Noticed(path) {
		said := notice()
		e.recorder.emit(run.Event{Kind: run.Noticed, Path: path, Notice: &said})
	}
}

// noteParkedCall notes that a frame's workflow waits for an answer, which a state around it may yet do without.
func (e *effects) noteParkedCall(call *frame) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(call.scope.Workflow.Hooks.Cancel) > 0 {
		e.parkedCalls = append(e.parkedCalls, call)
	}
}

// dropParkedCalls cancels the calls that wait inside a step which has ended without them.
func (e *effects) dropParkedCalls(ctx context.Context, step run.Path) {
	var dropped []*frame
	e.mu.Lock()
	e.parkedCalls = slices.DeleteFunc(e.parkedCalls, func(call *frame) bool {
		inside := step.Holds(call.path)
		if inside {
			dropped = append(dropped, call)
		}
		return inside
	})
	e.mu.Unlock()
	for _, call := range dropped {
		call.cancelHooks(ctx)
	}
}
