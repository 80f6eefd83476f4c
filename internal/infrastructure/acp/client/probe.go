package client

import (
	"context"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Probe starts an agent and asks whether it is signed in. It sends no prompt, so it spends no tokens.
// What it has learnt is set beside an error too.
func (p *Pool) Probe(ctx context.Context, spec run.AgentSpec) (ports.Health, error) {
	health := ports.Health{SignIn: ports.SignInUnknown}
	s, err := readSpec(spec)
	if err != nil {
		return health, err
	}
	health.SignInCommand = s.signIn
	c, _, err := p.acquire(s.launch)
	if err != nil {
		return health, err
	}
	defer func() {
		p.release(c)
		c.stop(errShutdown)
		<-c.gone
	}()
	err = c.await(ctx, func(string) {})
	if err == nil {
		health.Version = c.version
		health.SignIn, err = c.signInState(ctx, spec.Dir)
	}
	if err != nil && domain.KindOf(err) == domain.NotSignedIn {
		health.SignIn = ports.SignedOut
		return health, nil
	}
	return health, err
}

// signInState asks auth/status where the agent offers it, and else sees whether the agent opens a session.
func (c *connection) signInState(ctx context.Context, dir string) (ports.SignIn, error) {
	var status gjson.Result
	if c.can("auth.status") {
		status, _ = c.call(ctx, "auth/status", object{}) // Without an answer, the session has to tell.
	}
	switch status.Get("state").Str {
	case "authenticated":
		return ports.SignedIn, nil
	case "unauthenticated":
		return ports.SignedOut, nil
	}
	_, err := c.call(ctx, "session/new", object{"cwd": dir, "mcpServers": []object{}})
	if err == nil && c.sessionNeedsSignIn {
		return ports.SignedIn, nil
	}
	return ports.SignInUnknown, err
}
