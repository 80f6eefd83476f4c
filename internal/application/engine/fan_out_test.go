package engine

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func unguarded(work func()) { work() }

func failedJob(index int) *run.Result {
	result := run.Failure(domain.Errorf(domain.ExecutionFailed, "job %d", index))
	result.Causes = []run.Path{run.Path(strconv.Itoa(index))}
	return result
}

func TestAFanOutRunsEveryJobOnceAndKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const jobs, limit = 10_000, 4
		var running atomic.Int32
		calls := make([]int, jobs)
		start := time.Now()
		all := fanOut{jobs: jobs, limit: limit, guard: unguarded}
		result, err := all.run(t.Context(), func(_ context.Context, index int) (*run.Result, error) {
			calls[index]++
			assert.LessOrEqual(t, int(running.Add(1)), limit)
			time.Sleep(time.Second)
			running.Add(-1)
			return &run.Result{Status: run.Completed}, nil
		})
		require.NoError(t, err)
		assert.Equal(t, run.Completed, result.Status)
		assert.Equal(t, jobs/limit*time.Second, time.Since(start))
		assert.Equal(t, slices.Repeat([]int{1}, jobs), calls)
	})
}

func TestAFanOutReportsFailuresByIndexWhicheverEndsFirst(t *testing.T) {
	for _, delays := range [][]time.Duration{{1, 2, 3}, {3, 2, 1}} {
		synctest.Test(t, func(t *testing.T) {
			all := fanOut{jobs: len(delays), strategy: workflow.AnySucceed, guard: unguarded}
			result, err := all.run(t.Context(), func(_ context.Context, index int) (*run.Result, error) {
				time.Sleep(delays[index])
				return failedJob(index), nil
			})
			require.NoError(t, err)
			assert.Equal(t, "job 0", result.Error.Message)
			assert.Equal(t, []run.Path{"0", "1", "2"}, result.Causes)
		})
	}
}

func TestJobsAfterADecisiveOneAreCalledWithAnEndedContext(t *testing.T) {
	causes := make([]error, 3)
	all := fanOut{jobs: len(causes), limit: 1, guard: unguarded}
	result, err := all.run(t.Context(), func(ctx context.Context, index int) (*run.Result, error) {
		causes[index] = context.Cause(ctx)
		return failedJob(index), causes[index]
	})
	require.NoError(t, err)
	assert.Equal(t, []run.Path{"0"}, result.Causes)
	assert.Equal(t, []error{nil, errOutcomeDecided, errOutcomeDecided}, causes)
}
