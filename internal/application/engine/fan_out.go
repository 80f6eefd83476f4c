package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// errOutcomeDecided ends the jobs whose results no longer matter.
var errOutcomeDecided = errors.New("another branch has decided the outcome")

// fanOut runs numbered jobs at the same time, and judges them by a strategy.
type fanOut struct {
	jobs int
	// limit is how many jobs may run at once, or 0 for all.
	limit    int
	strategy workflow.Strategy
	// guard runs each job, and keeps a panic from ending the process.
	guard func(work func())
}

// fanOutJob runs the job with an index, counted from 0. A failed result names its culprit and causes, as failedInside's does.
// An error means that the job did not finish: it is parked, or ctx has ended.
type fanOutJob func(ctx context.Context, index int) (*run.Result, error)

// jobOutcome is all that is kept of a job that has returned.
type jobOutcome struct {
	result *run.Result
	err    error
}

// run starts the jobs in order, each when there is room for it, so it needs no more goroutines than the limit.
//
// As soon as one job decides the outcome, the context of the others ends. The remaining jobs are still called,
// with that ended context, so that they can look up what earlier executions recorded.
func (f fanOut) run(ctx context.Context, job fanOutJob) (*run.Result, error) {
	ctx, endOthers := context.WithCancelCause(ctx)
	defer endOthers(nil)
	outcomes := make([]jobOutcome, f.jobs)
	indexes := make(chan int)
	var workers sync.WaitGroup
	for range min(cmp.Or(f.limit, f.jobs), f.jobs) {
		workers.Go(func() {
			for index := range indexes {
				outcome := &outcomes[index]
				outcome.err = context.Canceled // A job that panics counts as cancelled.
				f.guard(func() { outcome.result, outcome.err = job(ctx, index) })
				if outcome.err == nil && f.isDecisive(outcome.result) {
					endOthers(errOutcomeDecided)
				}
			}
		})
	}
	for index := range f.jobs {
		indexes <- index
	}
	close(indexes)
	workers.Wait()
	return f.judge(outcomes)
}

// isDecisive reports whether one job's result decides the outcome of all.
func (f fanOut) isDecisive(result *run.Result) bool {
	switch f.strategy {
	case workflow.AnySucceed:
		return result.Succeeded() || result.Fatal
	case workflow.BestEffort:
		return result.Fatal
	}
	return !result.Succeeded()
}

// judge gives the outcome of all jobs. It goes by their results and indexes, never by the order in which they ended.
func (f fanOut) judge(outcomes []jobOutcome) (*run.Result, error) {
	var fatalFailures, otherFailures []*run.Result
	var unfinished error
	anySucceeded := false
	for _, outcome := range outcomes {
		switch {
		case outcome.err != nil:
			// The first error counts, but a cancel outweighs a question.
			if unfinished == nil || isParked(unfinished) && !isParked(outcome.err) {
				unfinished = outcome.err
			}
		case outcome.result.Fatal:
			fatalFailures = append(fatalFailures, outcome.result)
		case !outcome.result.Succeeded():
			otherFailures = append(otherFailures, outcome.result)
		default:
			anySucceeded = true
		}
	}
	// The first of these is the one that is reported: the last fatal failure, or else the first of the others.
	slices.Reverse(fatalFailures)
	failures := slices.Concat(fatalFailures, otherFailures)

	switch {
	case len(failures) > 0 && f.isDecisive(failures[0]):
		return joinFailures(failures), nil
	case f.strategy == workflow.AnySucceed && anySucceeded:
		return &run.Result{Status: run.Completed}, nil
	case unfinished != nil:
		return nil, unfinished
	case len(failures) == 0:
		return &run.Result{Status: run.Completed}, nil
	case f.strategy == workflow.AnySucceed:
		return joinFailures(failures), nil
	}
	// If a transition ends the run for the failures that best_effort let pass, they alone are retried.
	return &run.Result{Status: run.Completed, Causes: joinFailures(failures).Causes}, nil
}

// joinFailures returns the first failure with the causes of all, so that a resume retries every failed job.
func joinFailures(failures []*run.Result) *run.Result {
	joined := *failures[0]
	joined.Causes = nil
	for _, failure := range failures {
		joined.Causes = append(joined.Causes, failure.Causes...)
	}
	return &joined
}
