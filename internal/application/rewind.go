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
	retried := slices.Sorted(slices.Values(r.past.since(failed, byOrder)))
	for _, record := range slices.Backward(r.past.finishedStates()) {
		if _, found := slices.BinarySearch(retried, record.Path); record.Path.Depth() == 0 && !found {
			return record.Path, nil
		}
	}
	return "", domain.Errorf(domain.BadUsage, "the run has no state before the one at which it stands")
}

// since returns the paths to forget so that the run goes on from each of the visits: their own records, the results of
// the states around them, and all that came later. The other branches of a parallel state keep theirs.
func (p *replay) since(visits []domain.Path, sequence func(a, b record) int) (paths []domain.Path) {
	if len(visits) == 0 {
		return nil
	}
	// ahead holds the visits that the records have not reached, and inside lists them under each attempt around them.
	ahead, inside := map[domain.Path]bool{}, map[domain.Path][]domain.Path{}
	for _, visit := range visits {
		ahead[visit] = true
		for outer := range visit.Holders() {
			if outer != visit && visit[len(outer)] != '~' {
				inside[outer] = append(inside[outer], visit)
			}
		}
	}
	// reached counts the others: in all, in each parallel state, and in each branch of one.
	var reached int
	inParallel, inBranch := map[domain.Path]int{}, map[domain.Path]int{}
	for _, record := range slices.SortedFunc(maps.Values(p.records), sequence) {
		met := slices.Collect(record.Path.Holders())
		if record.Kind == domain.StepFinished {
			met = append(met, inside[record.Path]...)
		}
		for _, visit := range met {
			if ahead[visit] {
				ahead[visit], reached = false, reached+1
				for _, branch := range p.branches(visit) {
					inParallel[branch.Parent()]++
					inBranch[branch]++
				}
			}
		}
		concurrent := 0
		for _, branch := range p.branches(record.Path) {
			concurrent += inParallel[branch.Parent()] - inBranch[branch]
		}
		if reached > concurrent && !isSourcePath(record.Path) {
			paths = append(paths, record.Path)
		}
	}
	return paths
}

// branches returns the branches of parallel states in which a path lies.
func (p *replay) branches(path domain.Path) (branches []domain.Path) {
	for branch := path.Visit(); branch.Parent() != ""; branch = branch.Parent().Visit() {
		if around := p.started[branch.Parent()]; around != nil && around.Type == domain.ParallelType {
			branches = append(branches, branch)
		}
	}
	return branches
}
