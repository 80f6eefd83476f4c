package application

import (
	"context"
	"time"

	"awf/internal/domain"
)

// ChatRequest is one message for an agent, outside any workflow.
type ChatRequest struct {
	Agent domain.AgentSpec
	Text  string
	// Timeout is 0 for none.
	Timeout time.Duration
	// Previous is the result of the turn to continue, or nil.
	Previous *domain.Result
	Options
}

// Chat sends a message as a run of one agent state, which no list of runs shows. The session stays open.
func (e *Engine) Chat(ctx context.Context, request ChatRequest) (*Report, error) {
	agent := request.Agent
	r := e.newRun(e.Projects(agent.Dir), request.Options)
	if err := e.Agents.Check(agent); err != nil {
		return nil, r.maskError(domain.Errorf(domain.BadUsage, "%v", err))
	}
	if agent.Definition != nil {
		r.config.Agents = map[string]domain.AgentDefinition{agent.Provider: *agent.Definition}
	}
	state := r.beChat(agent.Provider, agent.Dir, request.Text, request.Previous)
	action := state.Action.(*domain.Agent)
	action.Options, action.SystemPrompt = domain.Arguments(agent.Options), domain.Text{Source: "{{.inputs.system}}"}
	r.info.Inputs["system"] = agent.SystemPrompt
	if request.Timeout > 0 {
		state.Timeout = domain.Text{Source: request.Timeout.String()}
	}
	return r.start(ctx)
}
