package client

import (
	"context"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// SignIn says whether an agent is signed in.
type SignIn string

// The answers. An agent that is SignedIn has credentials, which its provider may still refuse.
const (
	SignedIn      SignIn = "yes"
	SignedOut     SignIn = "no"
	SignInUnknown SignIn = "unknown"
)

// Health is what an agent tells of itself without being prompted.
type Health struct {
	// Version is empty if the agent gives none.
	Version string
	SignIn  SignIn
	// SignInCommand is how the user signs in, if that is known.
	SignInCommand string
}

// Probe starts an agent and asks whether it is signed in. It sends no prompt, so it spends no tokens.
// What it has learnt is set beside an error too.
func (p *Pool) Probe(ctx context.Context, spec run.AgentSpec) (Health, error) {
	health := Health{SignIn: SignInUnknown}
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
		health.SignIn = SignedOut
		return health, nil
	}
	return health, err
}

// signInState asks auth/status where the agent offers it, and else sees whether the agent opens a session.
func (c *connection) signInState(ctx context.Context, dir string) (SignIn, error) {
	var status gjson.Result
	if c.can("auth.status") {
		status, _ = c.call(ctx, "auth/status", object{}) // Without an answer, the session has to tell.
	}
	switch status.Get("state").Str {
	case "authenticated":
		return SignedIn, nil
	case "unauthenticated":
		return SignedOut, nil
	}
	_, err := c.call(ctx, "session/new", object{"cwd": dir, "mcpServers": []object{}})
	if err == nil && c.sessionNeedsSignIn {
		return SignedIn, nil
	}
	return SignInUnknown, err
}
