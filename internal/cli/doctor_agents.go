package cli

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/client"
	"awf/internal/infrastructure/agents"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// agentProbe starts the installed agents for awf doctor --agents.
type agentProbe struct {
	pool  *client.Pool
	limit time.Duration
	mask  func(string) string
}

// probeAgents starts the agents of these findings side by side, and replaces each finding with what its agent tells.
// users names, for each provider, something that needs it.
func (a *app) probeAgents(ctx context.Context, limit time.Duration, findings []finding, config workflow.Config, users map[string]string) {
	probe := agentProbe{pool: a.engine().Agents.(agents.Router).ACP, limit: limit, mask: a.engine().EnvironmentSecrets().Redact}
	var done sync.WaitGroup
	for i := range findings {
		found := &findings[i]
		if found.installedAgent == "" {
			continue
		}
		spec := run.AgentSpec{Provider: found.installedAgent}
		if definition, ok := config.Agents[spec.Provider]; ok {
			spec.Definition = &definition
		}
		if !a.engine().IsTrusted(spec.Definition) {
			found.Status, found.SignedIn = note, ports.SignInUnknown
			found.Detail = "not started, because this project's config defines it"
			found.Fix = "to allow its command, run: awf agents trust " + spec.Provider
			continue
		}
		done.Go(func() { probe.check(ctx, found, spec, users[spec.Provider]) })
	}
	done.Wait()
}

// check fills in an agent's finding. A fault is a problem only if something needs the agent.
func (p agentProbe) check(ctx context.Context, found *finding, spec run.AgentSpec, user string) {
	health, err := p.start(ctx, spec)
	found.Version, found.SignedIn = display.OneLine(p.mask(health.Version), maxVersion), health.SignIn
	version := "version " + cmp.Or(found.Version, "unknown")
	switch {
	case err != nil:
		found.Detail, found.Fix = version+", does not work: "+p.mask(err.Error()), "start it once by itself, to see what it needs"
	case health.SignIn == ports.SignedOut:
		found.Detail, found.Fix = version+", not signed in", cmp.Or(health.SignInCommand, "start it once by itself, and sign in")
	case health.SignIn == ports.SignedIn:
		found.Detail = version + ", signed in"
		return
	default:
		found.Detail = version + ", sign-in unknown without a prompt"
		return
	}
	found.Status = note
	if user != "" {
		found.Status, found.Detail = problem, found.Detail+"; "+user+" needs it"
	}
}

// maxVersion bounds the version that an agent gives.
const maxVersion = 80

// start runs the agent in an empty directory: in the project, it would load that project's plugins, hooks and MCP servers.
func (p agentProbe) start(ctx context.Context, spec run.AgentSpec) (ports.Health, error) {
	dir, err := os.MkdirTemp("", "awf-doctor-")
	if err != nil {
		return ports.Health{SignIn: ports.SignInUnknown}, err
	}
	defer os.RemoveAll(dir)
	spec.Dir = dir
	ctx, cancel := context.WithTimeoutCause(ctx, p.limit, domain.Errorf(domain.TimedOut, "it gave no answer within %s", p.limit))
	defer cancel()
	return p.pool.Probe(ctx, spec)
}
