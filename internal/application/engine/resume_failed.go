package engine

import (
	"awf/internal/domain"
	"awf/internal/domain/run"
)

// failedIterations returns the records to forget in order to retry the failed items of the run's loops,
// and to run again what came after those loops.
func (r *resumption) failedIterations() ([]run.Path, error) {
	summary := &r.exec.recorder.summary
	var visits []run.Path
	for _, loop := range summary.FailedLoops() {
		if result := r.exec.history.Result(loop.Path); result != nil {
			visits = append(visits, result.Causes...)
		}
	}
	if len(visits) > 0 {
		return r.exec.history.Since(visits), nil
	}
	advice := "resume it without --failed"
	if summary.Status == run.Completed {
		advice = "there is nothing to retry"
	}
	return nil, domain.Errorf(domain.BadUsage, "no loop of run %s has ended with failed items; %s", run.ShortID(summary.ID), advice)
}

// refuseCompleted says why a completed run does not go on.
func refuseCompleted(summary *run.Summary) error {
	advice := "there is nothing to resume, but --from STEP goes back to a step"
	if len(summary.FailedLoops()) > 0 {
		advice = "--failed retries the items that failed"
	}
	return domain.Errorf(domain.BadUsage, "run %s has completed; %s", run.ShortID(summary.ID), advice)
}
