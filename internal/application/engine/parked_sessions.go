package engine

import (
	"maps"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// parkedCheck is how often awf looks whether a parked run whose sessions it keeps open has ended elsewhere.
const parkedCheck = 2 * time.Second

// parkedSessions holds the agents' sessions that stay open for parked runs, by the id of the run.
type parkedSessions struct {
	mu    sync.Mutex
	byRun map[string]map[run.AgentSession]bool
}

func (e *Engine) keepParkedSessions(id string, sessions map[run.AgentSession]bool) {
	e.parked.mu.Lock()
	defer e.parked.mu.Unlock()
	if kept := e.parked.byRun[id]; kept != nil {
		maps.Copy(kept, sessions)
		return
	}
	if e.parked.byRun == nil {
		e.parked.byRun = map[string]map[run.AgentSession]bool{}
	}
	e.parked.byRun[id] = maps.Clone(sessions)
	time.AfterFunc(parkedCheck, func() { e.checkParkedRun(id) })
}

// checkParkedRun closes a run's sessions if another process has cancelled, finished or removed it, and else looks again later.
func (e *Engine) checkParkedRun(id string) {
	summary, err := e.Journal.Summary(id)
	ended := summary.Status != run.Parked && summary.Status != run.Running
	if err != nil {
		ended = domain.KindOf(err) == domain.NotFound
	}
	if ended {
		e.closeParkedSessions(id, nil)
		return
	}
	time.AfterFunc(parkedCheck, func() { e.checkParkedRun(id) })
}

// closeParkedSessions closes what earlier executions of a run left open, but for the sessions that are released already.
func (e *Engine) closeParkedSessions(id string, released map[run.AgentSession]bool) {
	e.parked.mu.Lock()
	kept := e.parked.byRun[id]
	delete(e.parked.byRun, id)
	e.parked.mu.Unlock()
	for session := range kept {
		if !released[session] {
			e.Agents.Release(session, false)
		}
	}
}

// holdSession keeps an agent's session open until this execution ends.
func (exec *execution) holdSession(session run.AgentSession) {
	exec.sessionsMu.Lock()
	defer exec.sessionsMu.Unlock()
	exec.sessions[session] = true
}

// releaseSessions ends an execution's use of its sessions. Those of a parked run stay open until the run ends, wherever it does.
func (exec *execution) releaseSessions(status run.Status) {
	for session := range exec.sessions {
		exec.engine.Agents.Release(session, status == run.Parked || exec.info.Chat)
	}
	switch {
	case exec.info.Chat:
	case status != run.Parked:
		exec.engine.closeParkedSessions(exec.info.ID, exec.sessions)
	case len(exec.sessions) > 0:
		exec.engine.keepParkedSessions(exec.info.ID, exec.sessions)
	}
}
