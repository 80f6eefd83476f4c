package awftest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Agent is a scripted ports.Agents that keeps what it was sent. A new session is named s and the number of its first prompt.
type Agent struct {
	// Answer gives the reply to a prompt. Without it, the reply is "re: " and the prompt.
	Answer func(context.Context, run.AgentRequest, ports.AgentListener) (string, error)

	mu       sync.Mutex
	requests []run.AgentRequest
}

// Check implements ports.Agents.
func (*Agent) Check(run.AgentSpec) error { return nil }

// Warm implements ports.Agents.
func (*Agent) Warm(run.AgentSpec) {}

// Release implements ports.Agents.
func (*Agent) Release(run.AgentSession, bool) {}

// Prompt implements ports.Agents.
func (a *Agent) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	a.mu.Lock()
	a.requests = append(a.requests, request)
	session := cmp.Or(request.Session, &run.AgentSession{Provider: request.Provider, ID: fmt.Sprint("s", len(a.requests))})
	a.mu.Unlock()
	if a.Answer == nil {
		return run.AgentReply{Text: "re: " + request.Prompt, Session: session}, nil
	}
	text, err := a.Answer(ctx, request, listener)
	return run.AgentReply{Text: text, Session: session}, err
}

// Requests returns what the agent has been sent so far.
func (a *Agent) Requests() []run.AgentRequest {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Prompts returns the texts of the requests.
func (a *Agent) Prompts() (prompts []string) {
	for _, request := range a.Requests() {
		prompts = append(prompts, request.Prompt)
	}
	return prompts
}
