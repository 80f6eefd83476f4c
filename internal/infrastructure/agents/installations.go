package agents

import (
	"context"
	"os"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/client"
	"awf/internal/ports"
)

// Installations implements ports.Installations. Only ACP agents are installed; the OpenAI client is part of awf.
type Installations struct {
	ACP *client.Pool
}

// List implements ports.Installations.
func (Installations) List(defined map[string]workflow.AgentDefinition) []ports.Installation {
	return client.List(defined)
}

// Probe implements ports.Installations. In a project's directory, the agent would load that project's plugins, hooks and MCP servers.
func (i Installations) Probe(ctx context.Context, spec run.AgentSpec) (ports.Health, error) {
	dir, err := os.MkdirTemp("", "awf-doctor-")
	if err != nil {
		return ports.Health{SignIn: ports.SignInUnknown}, err
	}
	defer os.RemoveAll(dir)
	spec.Dir = dir
	return i.ACP.Probe(ctx, spec)
}
