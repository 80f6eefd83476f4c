package engine

import (
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

const (
	// defaultAgentVisits is max_visits for a state that prompts an agent.
	defaultAgentVisits = 50
	// maxAgentFailures is how many agent states may fail in a row.
	maxAgentFailures = 5
)

// visitLimitPath marks the result of a visit that max_visits kept from running.
func visitLimitPath(visit run.Path) run.Path { return visit.Part("max_visits") }

func isVisitLimit(visit run.Path, result *run.Result) bool {
	return slices.Contains(result.Causes, visitLimitPath(visit))
}

// checkVisits returns a failure if this visit is one too many. Once such a failure is resumed, the count starts anew.
func (v *visit) checkVisits() *run.Result {
	name := v.state.Name
	if v.past.limits.stoppedVisit(v.path) {
		v.uncounted[name] = v.visits[name] - 1
	}
	count, limit := v.visits[name]-v.uncounted[name], v.state.MaxVisits
	if limit == 0 && count > defaultAgentVisits && v.promptsAgent(v.state, map[*workflow.State]bool{}) {
		limit = defaultAgentVisits
	}
	if limit == 0 || count <= limit {
		return nil
	}
	result := fatal(domain.Errorf(domain.Runaway, "it has run %s, which is its max_visits", display.Count(limit, "time")))
	result.Causes = []run.Path{v.path, visitLimitPath(v.path)}
	if v.lastFailure != nil {
		result.Culprit = v.lastFailure.culprit()
	}
	return result
}

// promptsAgent reports whether a state is an agent state, holds one, or calls a workflow that has one.
func (f *frame) promptsAgent(state *workflow.State, seen map[*workflow.State]bool) bool {
	if seen[state] {
		return false
	}
	seen[state] = true
	switch action := state.Action.(type) {
	case *workflow.Agent:
		return true
	case *workflow.Call:
		callee, err := f.callee(action.Workflow.Source)
		if err != nil {
			return false // The call itself reports this.
		}
		inner := f.newFrame(callee, f.info.ID, run.NewStates())
		return slices.ContainsFunc(callee.Reachable(), func(s *workflow.State) bool { return inner.promptsAgent(s, seen) })
	}
	return slices.ContainsFunc(state.Children(), func(name domain.Text) bool {
		return f.promptsAgent(f.scope.Workflow.States[name.Source], seen)
	})
}

// countAgentFailures makes the last attempt of an agent state end the run, if too many have failed in a row.
// The success of any agent starts the count anew, so that a fallback to another agent can go on for ever.
func (v *visit) countAgentFailures(result *run.Result, attempt int) {
	switch {
	case v.state.Type != workflow.AgentType || result.Fatal || v.retries(result, attempt):
	case result.Succeeded():
		v.agentFailures.Store(0)
	case v.agentFailures.Add(1) >= maxAgentFailures:
		result.Fatal = true
		result.Error = domain.Errorf(domain.Runaway, "%s (the run stops, as agents have failed %d times in a row)", result.Error.Message, maxAgentFailures)
	}
}

// reachedLimits lists, in order, where earlier lives stopped at a limit, so that a resume can go past it.
type reachedLimits map[run.Path][]reachedLimit

// reachedLimit is one stop of a visit at max_visits, or of a loop at max_iterations.
type reachedLimit struct {
	order int
	// iterations is how many the loop had run. It is 0 for max_visits.
	iterations int
}

func (l reachedLimits) apply(path run.Path, result *run.Result, order int) {
	if isVisitLimit(path, result) {
		l[path] = append(l[path], reachedLimit{order: order})
	} else if slices.Contains(result.Causes, exhaustedPath(path)) {
		iterations, _ := result.Response["iterations"].(int)
		l[path] = append(l[path], reachedLimit{order, iterations})
	}
}

// stoppedVisit reports whether max_visits has kept a visit from running.
func (l reachedLimits) stoppedVisit(visit run.Path) bool {
	return slices.ContainsFunc(l[visit], func(limit reachedLimit) bool { return limit.iterations == 0 })
}

// iterations returns how many iterations a loop had run when it last failed at its limit, or 0.
func (l reachedLimits) iterations(loop run.Path) (count int) {
	for _, limit := range l[loop] {
		count = max(count, limit.iterations)
	}
	return count
}

// forgetLimits takes back the stops to which a finished state had counted. A run that goes back to before a limit
// thus meets it again at the same count.
func (p *replay) forgetLimits(finished record) {
	state := p.started[finished.Path]
	if state == nil || !finished.FinishesState() {
		return
	}
	for path, limits := range p.limits {
		isInside := path != finished.Path && path.Holds(finished.Path)
		isEarlierVisit := path != finished.Path && path.Parent() == finished.Path.Parent() && p.started[path].State == state.State
		p.limits[path] = slices.DeleteFunc(limits, func(limit reachedLimit) bool {
			counted := isInside
			if limit.iterations == 0 {
				counted = isEarlierVisit
			}
			return counted && finished.order < limit.order
		})
	}
}
