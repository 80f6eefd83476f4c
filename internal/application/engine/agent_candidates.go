package engine

import (
	"time"

	"awf/internal/domain/run"
)

// agentChoice is where an attempt stands among the agents of its state.
type agentChoice struct {
	candidates []*candidate
	// current is the agent that took the latest turn, or is to take the first.
	current *candidate
	// waited is how long the attempt has waited for limits, over all its executions.
	waited time.Duration
	// onWork is called whenever the current agent shows that its model answers.
	onWork func()
	// restored is set once the record of an earlier execution has been read.
	restored bool
	// sessionLost is set if the latest prompt found its session gone.
	sessionLost bool
}

// candidate is one agent of a state's list.
type candidate struct {
	spec run.AgentSpec
	// unavailable is set once the agent has turned out not to be installed or not to be signed in.
	unavailable error
	// session is its session for the turn that is under way, or nil.
	session *run.AgentSession
}

func newAgentChoice(specs []run.AgentSpec) agentChoice {
	var choice agentChoice
	for _, spec := range specs {
		choice.candidates = append(choice.candidates, &candidate{spec: spec})
	}
	choice.current = choice.candidates[0]
	return choice
}

// find returns the candidate with this provider, or nil.
func (c *agentChoice) find(provider string) *candidate {
	for _, agent := range c.candidates {
		if agent.spec.Provider == provider {
			return agent
		}
	}
	return nil
}

// keepToAgent makes one agent of the list the only one, because no other could continue its session.
// It reports false if the list lacks that agent.
func (a *agentAttempt) keepToAgent(provider string) bool {
	only := a.choice.find(provider)
	if only != nil {
		a.choice.candidates = []*candidate{only}
		a.choice.current = only
	}
	return only != nil
}

// recordChoice stores what a later execution needs to go on from here. until is the end of the wait that follows, if one does.
func (t *pendingTurn) recordChoice(limits map[*candidate]run.KnownLimit, until time.Time) {
	choice := &run.AgentChoice{
		Provider: t.choice.current.spec.Provider, Turn: len(t.transcript), HalfDone: t.halfDone, Waited: t.choice.waited, Until: until,
	}
	for _, agent := range t.choice.candidates {
		choice.Agents = append(choice.Agents, run.AgentStatus{Provider: agent.spec.Provider, Limit: limits[agent], Session: agent.session})
	}
	t.exec.recorder.decided(t.path.Part(agentPart), &run.Decision{Agent: choice})
}

// restoreChoice takes up, before an execution's first turn, what an earlier one recorded about the attempt's agents.
func (t *pendingTurn) restoreChoice() {
	decision := t.exec.history.Decision(t.path.Part(agentPart))
	if decision == nil || decision.Agent == nil || t.choice.restored {
		return
	}
	recorded := decision.Agent
	t.choice.restored = true
	t.choice.waited = recorded.Waited - max(recorded.Until.Sub(t.exec.engine.Clock.Now()), 0)
	sameTurn := recorded.Turn == len(t.transcript)
	t.halfDone = recorded.HalfDone && recorded.Turn >= len(t.transcript)
	for _, status := range recorded.Agents {
		agent := t.choice.find(status.Provider)
		if agent == nil { // The workflow was reloaded with another list.
			continue
		}
		if !status.Limit.Until.IsZero() {
			t.exec.limits.restore(limitKeyOf(agent.spec), status.Limit)
		}
		if sameTurn && status.Session != nil {
			agent.session = status.Session
		}
		if status.Provider == recorded.Provider && (sameTurn || t.owner == nil) {
			t.choice.current = agent
		}
	}
}
