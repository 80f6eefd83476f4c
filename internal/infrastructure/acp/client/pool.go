// Package client prompts coding agents over ACP, and keeps their processes warm between steps.
package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/process"
	"awf/internal/ports"
)

// Settings configure a Pool. Only Supervisor is needed.
type Settings struct {
	Supervisor *process.Supervisor
	Version    string
	// Idle is how long an unused agent stays: five minutes by default.
	Idle time.Duration
	// Handshake is how long an agent may take to start, or to open a session: two minutes by default.
	Handshake time.Duration
	// Grace is how long an agent may take to obey a cancel: five seconds by default.
	Grace time.Duration
}

// Pool implements ports.Agents for the agents that speak ACP. It keeps one connection for each agent and configuration.
type Pool struct {
	// Tap, if set before the first call, sees every frame to and from an agent. It must not keep the frame.
	Tap func(outgoing bool, frame []byte)

	settings Settings
	// running counts the connections whose processes have not ended yet.
	running sync.WaitGroup

	mu     sync.Mutex
	closed bool
	// connections holds the connections that take new turns, by their launch's key.
	connections map[string]*connection
	// retiring holds the connections that only finish the turns which they already have.
	retiring map[*connection]bool
	sessions map[run.AgentSession]*agentSession
}

// New returns an empty pool. An agent starts when it is first warmed or prompted.
func New(settings Settings) *Pool {
	settings.Idle = cmp.Or(settings.Idle, 5*time.Minute)
	settings.Handshake = cmp.Or(settings.Handshake, 2*time.Minute)
	settings.Grace = cmp.Or(settings.Grace, 5*time.Second)
	return &Pool{
		settings:    settings,
		connections: map[string]*connection{},
		retiring:    map[*connection]bool{},
		sessions:    map[run.AgentSession]*agentSession{},
	}
}

// Check implements ports.Agents.
func (p *Pool) Check(spec run.AgentSpec) error {
	_, err := readSpec(spec)
	return err
}

// Warm implements ports.Agents.
func (p *Pool) Warm(spec run.AgentSpec) {
	if s, err := readSpec(spec); err == nil && s.installed() {
		if c, _, err := p.acquire(s.launch); err == nil {
			p.release(c)
		}
	}
}

// Prompt implements ports.Agents.
func (p *Pool) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	s, err := readSpec(request.AgentSpec)
	if err != nil {
		return run.AgentReply{}, err
	}
	for retried := false; ; retried = true {
		c, warm, err := p.acquire(s.launch)
		if err != nil {
			return run.AgentReply{}, err
		}
		t := &promptTurn{setup: s, request: request, listener: listener, reply: run.AgentReply{Session: request.Session}}
		err = t.run(ctx, c)
		p.release(c)
		if t.abandoned && c.isOver() {
			<-c.gone // The next step must not run beside what is left of this one.
		}
		// A process may have died while idle, too recently to be noticed. A new one then gets the prompt.
		diedWhileIdle := err != nil && warm && !t.sent && c.isOver() && domain.KindOf(err) != domain.TimedOut
		if diedWhileIdle && !retried && ctx.Err() == nil {
			continue
		}
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return t.reply, err
	}
}

// Release implements ports.Agents.
func (p *Pool) Release(id run.AgentSession, keep bool) {
	p.mu.Lock()
	s := p.sessions[id]
	p.mu.Unlock()
	if s == nil || keep {
		return
	}
	// Taking a free session at once makes a prompt that follows wait until it is closed.
	held := s.busy.TryAcquire(1)
	go func() {
		if held || s.busy.Acquire(context.Background(), 1) == nil {
			defer s.busy.Release(1)
			s.close()
		}
	}()
}

// Close ends all agents, side by side, and returns when they are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, c := range p.connections {
		c.stop(errShutdown)
	}
	for c := range p.retiring {
		c.stop(errShutdown)
	}
	p.mu.Unlock()
	p.running.Wait()
}

var (
	errShutdown      = errors.New("awf is shutting down")
	errIgnoredCancel = errors.New("it ignored a cancel")
)

// acquire returns a connection, which may still be starting, and keeps it from ending as idle until release.
func (p *Pool) acquire(l launch) (c *connection, warm bool, err error) {
	key := l.key()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false, errShutdown
	}
	c = p.connections[key]
	warm = c != nil && !c.isOver() && !c.retired.Load()
	if !warm {
		c = &connection{pool: p, launch: l, notices: make(chan string, 1), ready: make(chan struct{}), gone: make(chan struct{})}
		c.lifetime, c.stop = context.WithCancelCause(context.Background())
		c.idle = time.AfterFunc(p.settings.Idle, func() { p.expire(c) })
		p.connections[key] = c
		p.running.Go(func() {
			c.run()
			p.forget(key, c)
			close(c.gone)
		})
	}
	c.users++
	return c, warm, nil
}

func (p *Pool) release(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.users--
	if c.users == 0 && c.retired.Load() {
		c.stop(errIgnoredCancel)
	} else if !c.isOver() {
		c.idle.Reset(p.settings.Idle)
	}
}

// retire takes an agent that has ignored a cancel out of service. It ends at once if it has no other turn.
func (p *Pool) retire(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.isOver() {
		return
	}
	c.retired.Store(true)
	p.retiring[c] = true
	if c.users == 1 {
		c.stop(errIgnoredCancel)
	}
}

// expire ends an idle agent, unless a conversation would be lost with it.
func (p *Pool) expire(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.users > 0 || c.isOver() {
		return
	}
	for _, s := range p.sessions {
		if s.connection == c && c.restoreMethod() == "" {
			c.idle.Reset(p.settings.Idle)
			return
		}
	}
	c.stop(errShutdown)
}

func (p *Pool) forget(key string, c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.idle.Stop()
	delete(p.retiring, c)
	if p.connections[key] == c {
		delete(p.connections, key)
	}
	maps.DeleteFunc(p.sessions, func(_ run.AgentSession, s *agentSession) bool { return s.connection == c })
}
