package engine

import (
	"sync"
	"time"

	"awf/internal/domain/run"
)

// spending is what a run has spent in all its executions, as its events tell. It is safe for concurrent use.
type spending struct {
	mu     sync.Mutex
	ledger run.Ledger
	calls  run.CallClock
	// unpriced holds the providers whose latest successful turn had no cost.
	unpriced map[string]bool
	// sessionCosts holds the running total of cost that each session's agent reported last.
	sessionCosts map[run.AgentSession]float64
}

func (s *spending) apply(event run.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.Apply(event)
	s.calls.Apply(event)
	if event.Kind != run.TurnSpent && event.Kind != run.TurnEnded {
		return
	}
	if s.unpriced == nil {
		s.unpriced, s.sessionCosts = map[string]bool{}, map[run.AgentSession]float64{}
	}
	if turn := event.Turn; turn.Unpriced {
		s.unpriced[turn.Provider] = true
	} else if turn.Session != nil {
		delete(s.unpriced, turn.Provider)
		s.sessionCosts[*turn.Session] = turn.SessionCost
	}
}

// total returns the run's usage at a time when no turn is under way.
func (s *spending) total() *run.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return new(s.ledger.Settled())
}

// soFar returns the usage of a call that has not completed, or of the run for runPath.
// It includes the cost that the turns which are under way have reported.
func (s *spending) soFar(call run.Path) run.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if call == runPath {
		return s.ledger.Total().Plus(s.ledger.UnderWay(runPath))
	}
	return s.ledger.Inside(call.Visit()).Plus(s.ledger.UnderWay(call))
}

// timeOfCall returns how long a running call has run.
func (s *spending) timeOfCall(call run.Path, now time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls.Elapsed(call.Visit(), now)
}

func (s *spending) isUnpriced(provider string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unpriced[provider]
}

func (s *spending) sessionCost(session *run.AgentSession) float64 {
	if session == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessionCosts[*session]
}

// withUsage returns the result of an attempt with all that its visit has spent so far.
func (s *spending) withUsage(attempt run.Path, result *run.Result) *run.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	spent := s.ledger.Inside(attempt.Visit())
	if spent == (run.Usage{}) || attempt != attempt.Owner() {
		return result
	}
	counted := *result
	counted.Tokens, counted.Cost, counted.CostMissing = spent.Tokens, spent.Cost, spent.CostMissing
	return &counted
}
