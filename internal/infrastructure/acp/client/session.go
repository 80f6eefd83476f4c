package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// session is a conversation that is open in an agent. Its fields belong to whoever holds busy.
type session struct {
	connection *connection
	id         run.AgentSession
	busy       *semaphore.Weighted
	closed     bool
	watch      *watch
	// params is what loads the session again.
	params object
	// terms is what it was opened with and cannot change, and offer what the agent answered.
	terms string
	offer gjson.Result
	// system, model, effort and mode are what the agent has been told.
	system, model, effort, mode string
	// policy is that of its latest turn, or nil before the first.
	policy *workflow.Policy
}

// close lets the agent free the session. An agent that cannot do so keeps it.
func (s *session) close() {
	c := s.connection
	if !s.closed && c.can("sessionCapabilities.close") && !c.isOver() {
		ctx, cancel := context.WithTimeout(c.life, c.pool.settings.Grace)
		defer cancel()
		_, _ = c.call(ctx, "session/close", object{"sessionId": s.id.ID}) // Nobody is left to tell.
	}
	s.closed = true
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if c.pool.sessions[s.id] == s {
		delete(c.pool.sessions, s.id)
	}
}

// abandon gives up a session whose turn the agent will not end. Closing it may yet stop that turn, but nobody waits for it.
func (s *session) abandon() {
	c := s.connection
	if c.can("sessionCapabilities.close") && !c.isOver() {
		go func() { _, _ = c.call(c.life, "session/close", object{"sessionId": s.id.ID}) }() // Nobody is left to tell.
	}
	s.closed = true
	s.close()
}

// takeSession returns the session of the turn, locked. One that is open on other terms is closed and brought back.
func (t *turn) takeSession(ctx context.Context, c *connection) (*session, error) {
	terms := domain.Format(object{"cwd": t.dir, "settings": t.settings, "dirs": t.extraDirs})
	system := t.request.SystemPrompt
	for {
		s, fresh := c.claim(t.request.Session)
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
		case fits && !s.closed && (system == s.system || !c.can("sessionCapabilities.systemPrompt")):
			s.watch.awaitLateText(ctx)
			return s, nil
		case !s.closed && !s.connection.isOver() && !s.connection.retired.Load() && c.restoreMethod() == "":
			s.busy.Release(1)
			return nil, domain.Errorf(domain.ExecutionFailed, "%s cannot continue a session in another directory or with other options", c.name)
		}
		s.close()
		s.busy.Release(1)
	}
}

// claim returns the open session with this id, or else a fresh one, which is locked.
func (c *connection) claim(id *run.AgentSession) (s *session, fresh bool) {
	s = &session{connection: c, busy: semaphore.NewWeighted(1)}
	s.busy.TryAcquire(1)
	if id == nil {
		return s, true
	}
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if open := c.pool.sessions[*id]; open != nil {
		return open, false
	}
	s.id, c.pool.sessions[*id] = *id, s
	return s, true
}

// openSession makes a new session, or brings back the one that the request names.
func (t *turn) openSession(ctx context.Context, s *session, system string) (err error) {
	c := s.connection
	if info, err := os.Stat(t.dir); t.URL == "" && (err != nil || !info.IsDir()) {
		return domain.Errorf(domain.ExecutionFailed, "the directory %s does not exist", t.dir)
	}
	params := object{"cwd": t.dir, "mcpServers": t.servers(c)}
	if len(t.settings) > 0 {
		params["_meta"] = object{"claudeCode": object{"options": t.settings}}
	}
	if len(t.extraDirs) > 0 && c.can("sessionCapabilities.additionalDirectories") {
		params["additionalDirectories"] = t.extraDirs
	}
	if system != "" && c.can("sessionCapabilities.systemPrompt") {
		params["systemPrompt"], s.system = object{"mode": "append", "content": []object{textBlock(system)}}, system
	}
	ctx, cancel := c.deadline(ctx, "open a session")
	defer cancel()
	if t.request.Session != nil {
		return t.restore(ctx, s, params)
	}
	if s.offer, err = c.call(ctx, "session/new", params); err != nil {
		return err
	}
	s.id = run.AgentSession{Provider: c.name, ID: s.offer.Get("sessionId").Str, Nonce: rand.Text()[:8]}
	if s.id.ID == "" {
		return domain.Errorf(domain.ProtocolFault, "%s answered session/new without a sessionId", c.name)
	}
	s.bind(params)
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.pool.sessions[s.id] = s
	return nil
}

// bind gives a session whose id is known its watch, and the params that load it.
func (s *session) bind(params object) {
	params["sessionId"] = s.id.ID
	s.params, s.watch = params, s.connection.watch(s.id.ID).own()
}

// restore brings a session back, and returns when no more of its history is on the way.
func (t *turn) restore(ctx context.Context, s *session, params object) (err error) {
	c := s.connection
	method := c.restoreMethod()
	if method == "" {
		t.reply.SessionLost = true
		return domain.Errorf(domain.ProtocolFault, "the conversation with %s is lost: its session is no longer open, and it can neither resume nor load one", c.name)
	}
	s.bind(params)
	s.watch.reportLateText()
	s.watch.expectReplay()
	defer s.watch.expectLateText(nil)
	if s.offer, err = c.call(ctx, method, params); err != nil {
		failure := domain.Classify(fmt.Errorf("the conversation cannot be continued: %w", err), domain.ProtocolFault)
		if failure.Kind == domain.ExecutionFailed {
			failure.Kind = domain.ProtocolFault
		}
		t.reply.SessionLost = failure.Kind == domain.ProtocolFault && ctx.Err() == nil
		return failure
	}
	t.loaded = method == "session/load"
	if t.loaded && !s.watch.awaitReplay(ctx, t.request.LastReply) && ctx.Err() == nil {
		t.listener.Warn(c.name + " loaded the session but replayed none of it, so it may not remember the conversation")
	}
	return nil
}

// servers returns the editor's MCP servers that the agent can take. Their commands and keys stay on this machine.
func (t *turn) servers(c *connection) []json.RawMessage {
	servers := []json.RawMessage{}
	for _, server := range t.request.MCPServers {
		kind := cmp.Or(gjson.GetBytes(server, "type").Str, "stdio")
		if t.URL == "" && (kind == "stdio" || (kind == "http" || kind == "sse") && c.can("mcpCapabilities."+kind)) {
			servers = append(servers, server)
		}
	}
	return servers
}

func textBlock(text string) object { return object{"type": "text", "text": text} }
