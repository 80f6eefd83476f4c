package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"

	"golang.org/x/sync/semaphore"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/lenient"
)

// agentSession is a conversation that is open in an agent. Its fields belong to whoever holds busy.
type agentSession struct {
	connection *connection
	id         run.AgentSession
	busy       *semaphore.Weighted
	closed     bool
	monitor    *sessionMonitor
	// params are those with which the session is loaded again.
	params object
	// terms holds the directories and settings with which the session was opened. They cannot change while it is open.
	terms string
	// offer is the agent's answer to opening the session, with its modes and options.
	offer sessionResult
	// system, model, effort and mode are what the agent has been told.
	system, model, effort, mode string
	// cost is the latest total that the agent has reported.
	cost float64
	// policy is that of its latest turn, or nil before the first.
	policy *workflow.Policy
}

// close lets the agent free the session. An agent that cannot do so keeps it.
func (s *agentSession) close() {
	c := s.connection
	if !s.closed && c.capabilities.Session.Close.offered && !c.isOver() {
		ctx, cancel := context.WithTimeout(c.lifetime, c.pool.settings.Grace)
		defer cancel()
		_, _ = c.call(ctx, "session/close", object{"sessionId": s.id.ID}) // The turn is over, so an error has no reader.
	}
	s.closed = true
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if c.pool.sessions[s.id] == s {
		delete(c.pool.sessions, s.id)
		if s.monitor != nil {
			s.monitor.forgetSoon(s.id.ID)
		}
	}
}

// abandon gives up a session whose turn the agent will not end. Closing it may yet stop that turn, but nobody waits for it.
func (s *agentSession) abandon() {
	c := s.connection
	if c.capabilities.Session.Close.offered && !c.isOver() {
		go func() { _, _ = c.call(c.lifetime, "session/close", object{"sessionId": s.id.ID}) }() // The turn is over, so an error has no reader.
	}
	s.closed = true
	s.close()
}

// takeSession returns the session of the turn, locked. One that is open on other terms is closed and brought back.
func (t *promptTurn) takeSession(ctx context.Context, c *connection) (*agentSession, error) {
	terms := domain.Format(object{"cwd": t.dir, "settings": t.settings, "dirs": t.extraDirs})
	system := t.request.SystemPrompt
	for {
		s, fresh := c.findSession(t.request.Session)
		if fresh {
			s.terms = terms
			if err := t.openSession(ctx, s, system); err != nil {
				s.closed = true
				s.close()
				s.busy.Release(1)
				return nil, err
			}
			return s, nil
		}
		if err := s.busy.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		system = cmp.Or(system, s.system)
		switch fits := s.connection == c && s.terms == terms; {
		case fits && !s.closed && (system == s.system || !c.capabilities.Session.SystemPrompt.offered):
			s.monitor.awaitLateText(ctx)
			return s, nil
		case !s.closed && !s.connection.isOver() && !s.connection.retired.Load() && c.restoreMethod() == "":
			s.busy.Release(1)
			return nil, domain.Errorf(domain.ExecutionFailed, "%s cannot continue a session in another directory or with other options", c.name)
		}
		s.close()
		s.busy.Release(1)
	}
}

// findSession returns the open session with this id, or else a fresh one, which is locked.
func (c *connection) findSession(id *run.AgentSession) (s *agentSession, fresh bool) {
	s = &agentSession{connection: c, busy: semaphore.NewWeighted(1)}
	s.busy.TryAcquire(1)
	if id == nil {
		return s, true
	}
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if open := c.pool.sessions[*id]; open != nil {
		return open, false
	}
	s.id = *id
	c.pool.sessions[*id] = s
	return s, true
}

// openSession makes a new session, or brings back the one that the request names.
func (t *promptTurn) openSession(ctx context.Context, s *agentSession, system string) error {
	c := s.connection
	if info, err := os.Stat(t.dir); t.URL == "" && (err != nil || !info.IsDir()) {
		return domain.Errorf(domain.ExecutionFailed, "the directory %s does not exist", t.dir)
	}
	params := object{"cwd": t.dir, "mcpServers": t.mcpServers(c)}
	if len(t.settings) > 0 {
		params["_meta"] = object{"claudeCode": object{"options": t.settings}}
	}
	if len(t.extraDirs) > 0 && c.capabilities.Session.AdditionalDirectories.offered {
		params["additionalDirectories"] = t.extraDirs
	}
	if system != "" && c.capabilities.Session.SystemPrompt.offered {
		params["systemPrompt"] = object{"mode": "append", "content": []object{textBlock(system)}}
		s.system = system
	}
	ctx, cancel := c.deadline(ctx, "open a session")
	defer cancel()
	if t.request.Session != nil {
		return t.restore(ctx, s, params)
	}
	result, err := c.call(ctx, "session/new", params)
	if err != nil {
		return err
	}
	s.offer = lenient.Decode[sessionResult](result)
	s.id = run.AgentSession{Provider: c.name, ID: s.offer.SessionID, Nonce: rand.Text()[:8]}
	if s.id.ID == "" {
		return domain.Errorf(domain.ProtocolFault, "%s answered session/new without a sessionId", c.name)
	}
	s.bind(params)
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.pool.sessions[s.id] = s
	return nil
}

// bind gives a session whose id is known its monitor, and the params that load it.
func (s *agentSession) bind(params object) {
	params["sessionId"] = s.id.ID
	s.params = params
	s.monitor = s.connection.monitor(s.id.ID)
	s.monitor.markOpened()
}

// restore brings a session back, and returns when no more of its history is on the way.
func (t *promptTurn) restore(ctx context.Context, s *agentSession, params object) error {
	c := s.connection
	method := c.restoreMethod()
	if method == "" {
		t.reply.SessionLost = true
		return domain.Errorf(domain.ProtocolFault,
			"the conversation with %s is lost: its session is no longer open, and it can neither resume nor load one", c.name)
	}
	s.bind(params)
	s.monitor.reportLateText()
	s.monitor.expectReplay()
	defer s.monitor.expectLateText(nil)
	result, err := c.call(ctx, method, params)
	if err != nil {
		failure := domain.Classify(fmt.Errorf("the conversation cannot be continued: %w", err), domain.ProtocolFault)
		if failure.Kind == domain.ExecutionFailed {
			failure.Kind = domain.ProtocolFault
		}
		t.reply.SessionLost = failure.Kind == domain.ProtocolFault && ctx.Err() == nil
		return failure
	}
	s.offer = lenient.Decode[sessionResult](result)
	t.loaded = method == "session/load"
	if t.loaded && !s.monitor.awaitReplay(ctx, t.request.LastReply) && ctx.Err() == nil {
		t.listener.Warn(c.name + " loaded the session but replayed none of it, so it may not remember the conversation")
	}
	return nil
}

// mcpServers returns the editor's MCP servers that the agent can take. A remote agent gets none, as they hold commands and keys.
func (t *promptTurn) mcpServers(c *connection) []json.RawMessage {
	servers := []json.RawMessage{}
	for _, server := range t.request.MCPServers {
		kind := cmp.Or(lenient.Decode[struct{ Type string }](server).Type, "stdio")
		supported := kind == "stdio" || kind == "http" && c.capabilities.MCP.HTTP.offered || kind == "sse" && c.capabilities.MCP.SSE.offered
		if supported && t.URL == "" {
			servers = append(servers, server)
		}
	}
	return servers
}

func textBlock(text string) object { return object{"type": "text", "text": text} }
