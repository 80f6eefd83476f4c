package application

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
)

// forget takes records back, in this life and for all later ones.
func (r *run) forget(resume *domain.Resume, paths []domain.Path) {
	r.past.forget(paths)
	resume.Rewind = append(resume.Rewind, paths...)
}

// rewind returns the records that the next life must not replay.
func (r *run) rewind(ctx context.Context, last *domain.Outcome, from string) ([]domain.Path, error) {
	var visits []domain.Path
	if last != nil {
		visits = last.Retry
	}
	paths := append(r.past.since(visits, byOrder), r.repeatedHooks(ctx, last)...)
	if from != "" && from != "current" {
		visit, err := r.findVisit(from, visits)
		if err != nil {
			return nil, err
		}
		paths = append(paths, r.past.since([]domain.Path{visit}, byPlace)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// repeatedHooks returns the records of the hooks that the next life may run again.
// An answer does not start the workflow anew, nor does a life that only cancels.
func (r *run) repeatedHooks(ctx context.Context, last *domain.Outcome) (paths []domain.Path) {
	wasParked := last != nil && last.Status == domain.Parked
	hadFailed := last != nil && last.Status == domain.Failed
	startsAnew := !wasParked && ctx.Err() == nil
	for path := range r.past.records {
		switch text := string(path); {
		case strings.Contains(text, ":"+cancelHook+"."), // Those of called workflows too.
			startsAnew && strings.HasPrefix(text, ":"+startHook+"."),
			hadFailed && strings.HasPrefix(text, ":"+errorHook+"."):
			paths = append(paths, path)
		}
	}
	return paths
}

// findVisit returns the latest visit to a state or, for "previous", the top-level one before the run's place.
// A state of the run's own workflow comes before one of the same name in a workflow that it calls.
func (r *run) findVisit(name string, failed []domain.Path) (domain.Path, error) {
	var own, called domain.Path
	var names []string
	for path, order := range r.past.begun {
		if path != path.Visit() {
			continue
		}
		info := r.past.started[path]
		names = append(names, info.State)
		switch {
		case info.State != name:
		case info.Workflow == "" && order > r.past.begun[own]:
			own = path
		case info.Workflow != "" && order > r.past.begun[called]:
			called = path
		}
	}
	if latest := cmp.Or(own, called); latest != "" {
		return latest, nil
	}
	if name != "previous" {
		return "", domain.Errorf(domain.BadUsage, "no state %q has run in this run%s", name, domain.Suggest(name, slices.Sorted(slices.Values(names))))
	}
	retried := r.past.since(failed, byOrder)
	for _, record := range slices.Backward(r.past.finishedStates()) {
		if record.Path.Depth() == 0 && !slices.Contains(retried, record.Path) {
			return record.Path, nil
		}
	}
	return "", domain.Errorf(domain.BadUsage, "the run has no state before the one at which it stands")
}

// since returns the paths to forget so that the run goes on from each of the visits: their own records, the results of
// the states around them, and all that came later. The other branches of a parallel state keep theirs.
func (p *replay) since(visits []domain.Path, sequence func(a, b record) int) []domain.Path {
	var paths []domain.Path
	reached := make([]bool, len(visits))
	for _, record := range slices.SortedFunc(maps.Values(p.records), sequence) {
		forget := false
		for i, visit := range visits {
			closesOuter := record.Kind == domain.StepFinished && encloses(record.Path, visit)
			if visit.Holds(record.Path) || closesOuter {
				reached[i] = true
			}
			if reached[i] && !p.concurrent(visit, record.Path) {
				forget = true
			}
		}
		if forget && !isSourcePath(record.Path) {
			paths = append(paths, record.Path)
		}
	}
	return paths
}

// encloses reports whether inner lies within the very attempt outer.
func encloses(outer, inner domain.Path) bool {
	return len(inner) > len(outer) && outer.Holds(inner) && inner[len(outer)] != '~'
}

// concurrent reports whether two paths lie in different branches of one parallel state.
func (p *replay) concurrent(a, b domain.Path) bool {
	for branch := a.Visit(); branch.Parent() != ""; branch = branch.Parent().Visit() {
		around := branch.Parent()
		info := p.started[around]
		if info == nil || info.Type != domain.ParallelType {
			continue
		}
		if strings.HasPrefix(string(b), string(around)+"/") && !branch.Holds(b) {
			return true
		}
	}
	return false
}
