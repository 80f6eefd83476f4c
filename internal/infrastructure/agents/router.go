// Package agents chooses who serves a provider: the ACP client, or the client of OpenAI's chat completions.
package agents

import (
	"context"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/client"
	"awf/internal/infrastructure/agents/openai"
	"awf/internal/ports"
)

// Router implements ports.Agents by handing each request to the client for its provider.
type Router struct {
	// ACP serves every provider but openai_compatible.
	ACP *client.Pool
}

// Check implements ports.Agents.
func (r Router) Check(spec run.AgentSpec) error {
	if isOpenAI(spec) {
		return openai.Check(spec)
	}
	if err := client.CheckProvider(spec, openai.Provider); err != nil {
		return err
	}
	return r.ACP.Check(spec)
}

// Warm implements ports.Agents. Only an ACP agent has a process to start.
func (r Router) Warm(spec run.AgentSpec) {
	if !isOpenAI(spec) {
		r.ACP.Warm(spec)
	}
}

// Prompt implements ports.Agents.
func (r Router) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	if isOpenAI(request.AgentSpec) {
		return openai.Prompt(ctx, request, listener)
	}
	if err := client.CheckProvider(request.AgentSpec, openai.Provider); err != nil {
		return run.AgentReply{}, err
	}
	return r.ACP.Prompt(ctx, request, listener)
}

// Release implements ports.Agents. Only an ACP agent keeps sessions, and the pool ignores one that it does not hold.
func (r Router) Release(session run.AgentSession, keep bool) {
	r.ACP.Release(session, keep)
}

// isOpenAI reports whether a spec is for the OpenAI client. An agent that a config file defines speaks ACP, whatever its name.
func isOpenAI(spec run.AgentSpec) bool {
	return spec.Provider == openai.Provider && spec.Definition == nil
}
