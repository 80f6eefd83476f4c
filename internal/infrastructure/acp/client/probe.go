package client

import (
	"context"
	"encoding/json"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
	"awf/internal/ports"
)

// Probe starts an agent and asks whether it is signed in. It sends no prompt, so it spends no tokens.
// With an error, it still returns what it has learnt so far.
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
	err = c.awaitStart(ctx, func(string) {})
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
	var status json.RawMessage
	if c.capabilities.Auth.Status.offered {
		status, _ = c.call(ctx, "auth/status", object{}) // After an error, opening a session decides.
	}
	switch lenient.Decode[struct{ State string }](status).State {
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
