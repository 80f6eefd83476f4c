package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/nearest"
)

// Since returns the paths to forget in order to retry these visits.
func (h *History) Since(visits []run.Path) []run.Path { return h.recordsFrom(visits, byOrder) }

// From returns the paths to forget in order to go on from what the user typed after --from.
// failed holds the visits that the resume retries anyway.
func (h *History) From(typed string, failed []run.Path) ([]run.Path, error) {
	visit, err := h.findVisit(typed, failed)
	if err != nil {
		return nil, err
	}
	return h.recordsFrom([]run.Path{visit}, byPlace), nil
}

// findVisit returns the latest visit to a state, the visit at a path or, for "previous", the top-level one before the run's place.
// A state of the run's own workflow comes before one of the same name in a workflow that it calls.
func (h *History) findVisit(name string, failed []run.Path) (run.Path, error) {
	var own, called run.Path
	var names []string
	for path, order := range h.startOrder {
		if path != path.Visit() {
			continue
		}
		info := h.started[path]
		names = append(names, info.State)
		switch {
		case info.State != name:
		case info.Workflow == "" && order > h.startOrder[own]:
			own = path
		case info.Workflow != "" && order > h.startOrder[called]:
			called = path
		}
	}
	if latest := cmp.Or(own, called); latest != "" {
		return latest, nil
	}
	if visit := h.visitAt(name); visit != "" {
		return visit, nil
	}
	if name != "previous" {
		return "", domain.Errorf(domain.BadUsage, "no step %q has run in this run%s",
			name, nearest.Suggest(name, slices.Sorted(slices.Values(names))))
	}
	retried := slices.Sorted(slices.Values(h.recordsFrom(failed, byOrder)))
	for _, record := range slices.Backward(h.FinishedStates()) {
		if _, found := slices.BinarySearch(retried, record.Path); record.Path.Depth() == 0 && !found {
			return record.Path, nil
		}
	}
	return "", domain.Errorf(domain.BadUsage, "the run has no step before the one at which it stands")
}

// firstVisitMark tells the path of a top-level state's first visit from the state's name, which means its latest.
const firstVisitMark = "#1"

// visitAt returns the visit that a typed path names, or "". An attempt names its visit, and an iteration its first one.
func (h *History) visitAt(typed string) run.Path {
	path := run.Path(strings.TrimSuffix(typed, firstVisitMark))
	if !run.Path(typed).IsIteration() {
		if h.startOrder[path] == 0 {
			return ""
		}
		return path.Visit()
	}
	var first run.Path
	for inner, order := range h.startOrder {
		if inner != path && path.Holds(inner) && (first == "" || order < h.startOrder[first]) {
			first = inner
		}
	}
	return first.Visit()
}

// FromArgument returns what to type after --from to go back to a visit.
func (h *History) FromArgument(visit run.Path) string {
	if visit.Depth() == 0 && h.started[visit+"#2"] != nil {
		visit += firstVisitMark
	}
	return visit.ShellWord()
}

// recordsFrom returns the paths to forget so that the run goes on from each of the visits: their own records, the results of
// the states around them, and all that came later. The other branches of a parallel state keep theirs.
func (h *History) recordsFrom(visits []run.Path, sequence func(a, b Record) int) (paths []run.Path) {
	if len(visits) == 0 {
		return nil
	}
	// ahead holds the visits that the records have not reached, and inside lists them under each attempt around them.
	ahead := map[run.Path]bool{}
	inside := map[run.Path][]run.Path{}
	for _, visit := range visits {
		ahead[visit] = true
		for outer := range visit.Holders() {
			if isInsideAttempt(visit, outer) {
				inside[outer] = append(inside[outer], visit)
			}
		}
	}
	reached := h.NewPrecedence()
	for _, record := range slices.SortedFunc(maps.Values(h.records), sequence) {
		met := slices.Collect(record.Path.Holders())
		if record.Kind == run.StepFinished {
			met = append(met, inside[record.Path]...)
		}
		for _, visit := range met {
			if ahead[visit] {
				ahead[visit] = false
				reached.Add(visit)
			}
		}
		if reached.Precedes(record.Path) && !isSourcePath(record.Path) {
			paths = append(paths, record.Path)
		}
	}
	return paths
}

// isInsideAttempt reports whether the result at outer, which holds path, depends on path. A later attempt and a post hook
// come after that result.
func isInsideAttempt(path, outer run.Path) bool {
	rest := string(path[len(outer):])
	return rest != "" && !strings.HasPrefix(rest, "~") && !strings.HasPrefix(rest, ":"+run.PostHookPart+".")
}
