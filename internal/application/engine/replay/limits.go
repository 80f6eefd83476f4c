package replay

import (
	"slices"

	"awf/internal/domain/run"
)

// ExhaustedPath marks the result of a loop that failed at max_iterations. A resume from there keeps the iterations.
func ExhaustedPath(loop run.Path) run.Path { return loop.Part("exhausted") }

// VisitLimitPath marks the result of a visit that max_visits kept from running.
func VisitLimitPath(visit run.Path) run.Path { return visit.Part("max_visits") }

// IsVisitLimit reports whether max_visits gave a visit this result.
func IsVisitLimit(visit run.Path, result *run.Result) bool {
	return slices.Contains(result.Causes, VisitLimitPath(visit))
}

// reachedLimit is one stop of a visit at max_visits, or of a loop at max_iterations. A resume can go past it.
type reachedLimit struct {
	order int
	// iterations is how many the loop had run. It is 0 for max_visits.
	iterations int
}

func (h *History) noteLimit(path run.Path, result *run.Result, order int) {
	if IsVisitLimit(path, result) {
		h.limits[path] = append(h.limits[path], reachedLimit{order: order})
	} else if slices.Contains(result.Causes, ExhaustedPath(path)) {
		iterations, _ := result.Response["iterations"].(int)
		h.limits[path] = append(h.limits[path], reachedLimit{order, iterations})
	}
}

// StoppedAtMaxVisits reports whether max_visits has kept a visit from running.
func (h *History) StoppedAtMaxVisits(visit run.Path) bool {
	return slices.ContainsFunc(h.limits[visit], func(limit reachedLimit) bool { return limit.iterations == 0 })
}

// IterationsAtLimit returns how many iterations a loop had run when it last failed at its limit, or 0.
func (h *History) IterationsAtLimit(loop run.Path) (count int) {
	for _, limit := range h.limits[loop] {
		count = max(count, limit.iterations)
	}
	return count
}

// forgetLimits takes back the stops at a limit to which a forgotten state had counted.
// A run that goes back to before a limit thus meets it again at the same count.
func (h *History) forgetLimits(finished Record) {
	state := h.started[finished.Path]
	if state == nil || !finished.FinishesState() {
		return
	}
	for path, limits := range h.limits {
		isInside := path != finished.Path && path.Holds(finished.Path)
		isEarlierVisit := path != finished.Path && path.Parent() == finished.Path.Parent() && h.started[path].State == state.State
		h.limits[path] = slices.DeleteFunc(limits, func(limit reachedLimit) bool {
			counted := isInside
			if limit.iterations == 0 {
				counted = isEarlierVisit
			}
			return counted && finished.order < limit.order
		})
	}
}
