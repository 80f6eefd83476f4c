package engine

import (
	"context"
	"slices"
	"strings"

	"awf/internal/domain/run"
)

// forget takes records back, in this execution and in all later ones.
func (r *resumption) forget(paths []run.Path) {
	r.exec.history.Forget(paths)
	r.event.Rewind = append(r.event.Rewind, paths...)
}

// rewind returns the records that the next execution must not replay.
func (r *resumption) rewind(ctx context.Context, last *run.Outcome, request ResumeRequest) ([]run.Path, error) {
	var visits []run.Path
	if last != nil {
		visits = last.Retry
	}
	paths := append(r.exec.history.Since(visits), r.repeatedHooks(ctx, last)...)
	if answer := r.exec.history.Answer(settingsPath()); answer != nil && !answer.Allowed {
		paths = append(paths, settingsPath())
	}
	if request.Failed {
		failed, err := r.failedIterations()
		if err != nil {
			return nil, err
		}
		paths = append(paths, failed...)
	}
	if from := request.From; from != "" && from != "current" {
		later, err := r.exec.history.From(from, visits)
		if err != nil {
			return nil, err
		}
		paths = append(paths, later...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// repeatedHooks returns the records of the hooks that the next execution may run again.
// workflow_start does not run again after an answer, or in an execution that only cancels.
func (r *resumption) repeatedHooks(ctx context.Context, last *run.Outcome) (paths []run.Path) {
	wasParked := last != nil && last.Status == run.Parked
	hadFailed := last != nil && last.Status == run.Failed
	startsAnew := !wasParked && ctx.Err() == nil
	for path := range r.exec.history.Records() {
		hook, _, _ := strings.Cut(path.Last().Part, ".")
		isOwn := path.Owner() == runPath
		switch {
		case hook == cancelHook, // Those of called workflows run again too.
			hook == startHook && isOwn && startsAnew,
			hook == errorHook && isOwn && hadFailed:
			paths = append(paths, path)
		}
	}
	return paths
}
