package engine

import (
	"slices"

	"awf/internal/application/engine/replay"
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

// checkVisits returns a failure if this visit is one too many. Once such a failure is resumed, the count starts anew.
func (v *visit) checkVisits() *run.Result {
	name := v.state.Name
	if v.exec.history.StoppedAtMaxVisits(v.path) {
		v.frame.uncounted[name] = v.frame.visits[name] - 1
	}
	count := v.frame.visits[name] - v.frame.uncounted[name]
	limit := v.state.MaxVisits
	if limit == 0 && count > defaultAgentVisits && v.frame.promptsAgent(v.state, map[*workflow.State]bool{}) {
		limit = defaultAgentVisits
	}
	if limit == 0 || count <= limit {
		return nil
	}
	result := fatal(domain.Errorf(domain.Runaway, "it has run %s, which is its max_visits", display.Count(limit, "time")))
	result.Causes = []run.Path{v.path, replay.VisitLimitPath(v.path)}
	if v.frame.lastFailure != nil {
		result.Culprit = v.frame.lastFailure.culprit()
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
		inner := newFrame(f.exec, callee, f.exec.info.ID, run.NewStates())
		return slices.ContainsFunc(callee.Reachable(), func(s *workflow.State) bool { return inner.promptsAgent(s, seen) })
	}
	return slices.ContainsFunc(state.Children(), func(name domain.Text) bool {
		return f.promptsAgent(f.scope.Workflow.States[name.Source], seen)
	})
}

// countAgentFailures makes the last attempt of an agent state end the run, if too many have failed in a row.
// The success of any agent starts the count anew, so that a fallback to another agent can go on for ever.
//
// In a loop that goes on after failures, hard items may well stand in a row, and a resume would stop at them again.
// There, only a failure that no item can be the cause of counts.
func (v *visit) countAgentFailures(result *run.Result, attempt int) {
	switch {
	case v.state.Type != workflow.AgentType || result.Fatal || v.retries(result, attempt):
	case result.Succeeded():
		v.exec.agentFailures.Store(0)
	case result.Error.Kind == domain.RateLimited: // A limit says nothing about the agent's work.
	case v.frame.mayFail && result.Error.Kind != domain.NotInstalled && result.Error.Kind != domain.NotSignedIn:
	case isRejection(result.Error): // A person is watching, so the run has not run away.
	case v.exec.agentFailures.Add(1) >= maxAgentFailures:
		result.Fatal = true
		result.Error = domain.Errorf(domain.Runaway, "%s (the run stops, as agents have failed %d times in a row)",
			result.Error.Message, maxAgentFailures)
	}
}
