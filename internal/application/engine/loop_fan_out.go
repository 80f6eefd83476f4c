package engine

import (
	"context"
	"fmt"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// loopFanOut runs a for_each that has max_concurrent or a strategy.
type loopFanOut struct {
	*loopRun

	// mu guards the fields below, and keeps the counts of the Progressed events in order.
	mu               sync.Mutex
	finished, failed int
	// waiting is the question at which a loop that runs one iteration at a time stands.
	waiting error
	// These are the iterations of which one lends its results to the states after the loop.
	firstFailed, firstSucceeded, last *iteration
}

func (l *loopRun) fanOut(ctx context.Context) (*run.Result, error) {
	limit, err := l.maxConcurrent()
	if err != nil && ctx.Err() == nil { // Iterations that are only looked up need no limit.
		return fatal(err), nil
	}
	count := len(l.results.list)
	if count == 0 && l.loop.Strategy == workflow.AnySucceed {
		return run.Failure(domain.Errorf(domain.ExecutionFailed, "there are no items, and any_succeed needs one that succeeds")), nil
	}
	f := &loopFanOut{loopRun: l}
	iterations := fanOut{jobs: count, limit: l.exec.options.concurrency(limit), strategy: l.loop.Strategy, guard: l.exec.recorder.guard}
	result, err := iterations.run(ctx, f.runItem)
	l.lastIteration = f.representative(result)
	if err != nil || !result.Succeeded() {
		return result, err
	}
	if count < len(l.items) && l.loop.Strategy != workflow.AnySucceed {
		atLimit := l.endAtLimit(ctx, count)
		atLimit.Causes = append(atLimit.Causes, result.Causes...)
		return atLimit, nil
	}
	completed := completedLoop(f.finished, false)
	completed.Causes = result.Causes
	return completed, nil
}

// maxConcurrent is not recorded, because no result depends on it. A resume may thus go on with another limit.
func (l *loopRun) maxConcurrent() (int, error) {
	if !l.loop.IsConcurrent() {
		return 1, nil
	}
	limit, err := l.exec.engine.Evaluator.Integer(l.loop.MaxConcurrent, &l.frame.scope)
	if err == nil && limit < 0 {
		err = fmt.Errorf("%s: max_concurrent is %d, and must be 1 or more, or 0 for all", l.loop.MaxConcurrent.Pos, limit)
	}
	if err != nil {
		return 1, err
	}
	return limit, nil
}

// runItem is the fanOutJob of one item.
func (f *loopFanOut) runItem(ctx context.Context, index int) (*run.Result, error) {
	if f.waiting != nil {
		return nil, f.waiting
	}
	it := f.newIteration(index)
	lastVisit := it.frame.path.Child(f.loop.Body[len(f.loop.Body)-1].Source, 1)
	isShown := ctx.Err() == nil && f.exec.history.Result(lastVisit) == nil
	if isShown {
		f.report(it, "")
	}
	end, err := f.runIteration(ctx, it)
	status := f.results.list[index].Status
	switch {
	case isParked(err):
		status = run.Parked
		if !f.loop.IsConcurrent() { // Only then does one goroutine call runItem.
			f.waiting = err
		}
	case err != nil && (isShown || it.lastRun != nil):
		status = run.Cancelled
		f.results.list[index].Status = status
	case err == nil:
		f.count(it, status)
	}
	if isShown {
		f.report(it, status)
	}
	switch {
	case err != nil:
		return nil, err
	case end == nil && status == run.Skipped && f.loop.Strategy == workflow.AnySucceed:
		return run.Failure(domain.Errorf(domain.ExecutionFailed, "no item succeeded")), nil
	case end == nil:
		return &run.Result{Status: run.Completed}, nil
	case f.loop.Strategy == workflow.BestEffort && !end.Fatal:
		end.Culprit = nil // Nothing will quote it, and there may be thousands.
	}
	return end, nil
}

// count notes an iteration that has finished.
func (f *loopFanOut) count(it *iteration, status run.Status) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.finished++
	if status == run.Failed {
		f.failed++
		if f.firstFailed == nil || it.index < f.firstFailed.index {
			f.firstFailed = it
		}
	}
	if status == run.Completed && (f.firstSucceeded == nil || it.index < f.firstSucceeded.index) {
		f.firstSucceeded = it
	}
	if f.last == nil || it.index > f.last.index {
		f.last = it
	}
}

// report says that an iteration starts or, with a status, how it has ended.
func (f *loopFanOut) report(it *iteration, ended run.Status) {
	progress := f.progress(it)
	progress.Iteration = it.frame.path
	progress.Ended = ended
	f.mu.Lock()
	defer f.mu.Unlock()
	progress.Finished = f.finished
	progress.Failed = f.failed
	f.exec.recorder.emit(run.Event{Kind: run.Progressed, Path: f.path, Progress: progress})
}

// representative returns the iteration at which the loop would have ended, had it run one at a time. It may be nil.
func (f *loopFanOut) representative(result *run.Result) *iteration {
	switch {
	case result != nil && !result.Succeeded():
		return f.firstFailed
	case f.loop.Strategy == workflow.AnySucceed:
		return f.firstSucceeded
	}
	return f.last
}
