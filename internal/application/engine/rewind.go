package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

// forget takes records back, in this life and for all later ones.
func (r *execution) forget(resume *run.Resume, paths []run.Path) {
	r.past.forget(paths)
	resume.Rewind = append(resume.Rewind, paths...)
}

// rewind returns the records that the next life must not replay.
func (r *execution) rewind(ctx context.Context, last *run.Outcome, from string) ([]run.Path, error) {
	var visits []run.Path
	if last != nil {
		visits = last.Retry
	}
	paths := append(r.past.since(visits, byOrder), r.repeatedHooks(ctx, last)...)
	if from != "" && from != "current" {
		visit, err := r.findVisit(from, visits)
		if err != nil {
			return nil, err
		}
		paths = append(paths, r.past.since([]run.Path{visit}, byPlace)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// repeatedHooks returns the records of the hooks that the next life may run again.
// An answer does not start the workflow anew, nor does a life that only cancels.
func (r *execution) repeatedHooks(ctx context.Context, last *run.Outcome) (paths []run.Path) {
	wasParked := last != nil && last.Status == run.Parked
	hadFailed := last != nil && last.Status == run.Failed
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

// findVisit returns the latest visit to a state, the visit at a path or, for "previous", the top-level one before the run's place.
// A state of the run's own workflow comes before one of the same name in a workflow that it calls.
func (r *execution) findVisit(name string, failed []run.Path) (run.Path, error) {
	var own, called run.Path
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
	if visit := r.past.visitAt(name); visit != "" {
		return visit, nil
	}
	if name != "previous" {
		return "", domain.Errorf(domain.BadUsage, "no state %q has run in this run%s", name, nearest.Suggest(name, slices.Sorted(slices.Values(names))))
	}
	retried := slices.Sorted(slices.Values(r.past.since(failed, byOrder)))
	for _, record := range slices.Backward(r.past.finishedStates()) {
		if _, found := slices.BinarySearch(retried, record.Path); record.Path.Depth() == 0 && !found {
			return record.Path, nil
		}
	}
	return "", domain.Errorf(domain.BadUsage, "the run has no state before the one at which it stands")
}

// firstVisitMark tells the path of a top-level state's first visit from the state's name, which means its latest.
const firstVisitMark = "#1"

// visitAt returns the visit that a typed path names, or "". An attempt names its visit, and an iteration its first one.
func (p *replay) visitAt(typed string) run.Path {
	path := run.Path(strings.TrimSuffix(typed, firstVisitMark))
	if !strings.HasSuffix(typed, "]") {
		if p.begun[path] == 0 {
			return ""
		}
		return path.Visit()
	}
	var first run.Path
	for inner, order := range p.begun {
		if strings.HasPrefix(string(inner), typed+"/") && (first == "" || order < p.begun[first]) {
			first = inner
		}
	}
	return first.Visit()
}

// fromArgument returns what to type after --from to go back to a visit.
func (p *replay) fromArgument(visit run.Path) string {
	text := string(visit)
	if visit.Depth() == 0 && p.started[visit+"#2"] != nil {
		text += firstVisitMark
	}
	if strings.ContainsAny(text, "[#~ \t\"$&;|<>()*?!`\\'") {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

// since returns the paths to forget so that the run goes on from each of the visits: their own records, the results of
// the states around them, and all that came later. The other branches of a parallel state keep theirs.
func (p *replay) since(visits []run.Path, sequence func(a, b record) int) (paths []run.Path) {
	if len(visits) == 0 {
		return nil
	}
	// ahead holds the visits that the records have not reached, and inside lists them under each attempt around them.
	ahead, inside := map[run.Path]bool{}, map[run.Path][]run.Path{}
	for _, visit := range visits {
		ahead[visit] = true
		for outer := range visit.Holders() {
			if outer != visit && visit[len(outer)] != '~' {
				inside[outer] = append(inside[outer], visit)
			}
		}
	}
	reached := newPrecedence(p)
	for _, record := range slices.SortedFunc(maps.Values(p.records), sequence) {
		met := slices.Collect(record.Path.Holders())
		if record.Kind == run.StepFinished {
			met = append(met, inside[record.Path]...)
		}
		for _, visit := range met {
			if ahead[visit] {
				ahead[visit] = false
				reached.add(visit)
			}
		}
		if reached.precedes(record.Path) && !isSourcePath(record.Path) {
			paths = append(paths, record.Path)
		}
	}
	return paths
}

// precedence collects visits while records are read in order, and tells whether one of them comes before a record.
// The branches of a parallel state do not come before one another.
type precedence struct {
	past *replay
	// These count the visits: in all, in each parallel state, and in each branch of one.
	total                int
	inParallel, inBranch map[run.Path]int
}

func newPrecedence(past *replay) *precedence {
	return &precedence{past: past, inParallel: map[run.Path]int{}, inBranch: map[run.Path]int{}}
}

func (p *precedence) add(visit run.Path) {
	p.total++
	for _, branch := range p.past.branches(visit) {
		p.inParallel[branch.Parent()]++
		p.inBranch[branch]++
	}
}

func (p *precedence) precedes(path run.Path) bool {
	concurrent := 0
	for _, branch := range p.past.branches(path) {
		concurrent += p.inParallel[branch.Parent()] - p.inBranch[branch]
	}
	return p.total > concurrent
}

// branches returns the branches of parallel states in which a path lies.
func (p *replay) branches(path run.Path) (branches []run.Path) {
	for branch := path.Visit(); branch.Parent() != ""; branch = branch.Parent().Visit() {
		if around := p.started[branch.Parent()]; around != nil && around.Type == workflow.ParallelType {
			branches = append(branches, branch)
		}
	}
	return branches
}
