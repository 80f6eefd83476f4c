package engine

import (
	"cmp"
	"context"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// chatState names the one agent state of a chat's run.
const chatState = "chat"

// ChatRequest is one message for an agent, outside any workflow.
type ChatRequest struct {
	Agent run.AgentSpec
	// Config, if set, is the project's config, in which the agent's name is looked up. Agent.Definition is then ignored.
	Config *workflow.Config
	Text   string
	// Timeout is 0 for none.
	Timeout time.Duration
	// Conversation, if set, is continued, and brought up to date.
	Conversation *Conversation
	// OpeningMessage, if set, returns what to send to a new session when the agent has lost the conversation's.
	// Without it, a lost session fails the chat.
	OpeningMessage func() string
	Options
}

// Conversation is what continues a chat in a later call. Its JSON may be stored, as it holds no secret.
type Conversation struct {
	Session *run.AgentSession `json:"session,omitempty"`
	// Exchanges are masked.
	Exchanges []run.Exchange `json:"exchanges,omitempty"`
	// LastReply is the agent's latest reply.
	LastReply run.Bytes `json:"-"`
	// unmasked holds the exchanges as they were sent, if this process took the latest turn.
	unmasked []run.Exchange
}

// Chat sends a message as a run of one agent state, which no list of runs shows. The session stays open.
func (e *Engine) Chat(ctx context.Context, request ChatRequest) (*Report, error) {
	agent := request.Agent
	exec := e.newExecution(e.Projects(agent.Dir), request.Options)
	exec.openingMessage = request.OpeningMessage
	exec.secrets.learn(func(secret.Set) secret.Set { return request.ThreadSecrets.WithEnvironment(e.secretEnviron) })
	if request.Config != nil {
		exec.config = *request.Config
	} else if err := e.Agents.Check(agent); err != nil {
		return nil, exec.secrets.maskError(domain.Errorf(domain.BadUsage, "%v", err))
	} else if agent.Definition != nil {
		exec.config.Agents = map[string]workflow.AgentDefinition{agent.Provider: *agent.Definition}
	}
	exec.secrets.learnAgents(exec.config.Agents)

	exec.workflow = newChatWorkflow(request)
	inputs := domain.Values{"agent": agent.Provider, "message": request.Text}
	if agent.SystemPrompt != "" {
		inputs["system"] = agent.SystemPrompt
	}
	exec.info = run.Info{Name: agent.Provider, Project: exec.project.Root(), Source: exec.workflow.Source, Inputs: inputs, Chat: true}
	conversation := cmp.Or(request.Conversation, &Conversation{})
	exec.states.Set(chatState, previousTurn(conversation, exec.secrets))

	report, err := exec.start(ctx)
	for session := range exec.sessions {
		conversation.Session = &session
	}
	if err == nil && report.Status == run.Completed {
		result := exec.states.Get(chatState)
		masked := exec.secrets.current().MaskEvent(run.Event{Result: &run.Result{Exchanges: result.Exchanges}}).Result
		conversation.Session = cmp.Or(result.Session, conversation.Session)
		conversation.Exchanges = masked.Exchanges
		conversation.unmasked = result.Exchanges
		conversation.LastReply = result.Output.Text
	}
	return report, err
}

// previousTurn returns a conversation as the earlier result of the chat's state, which continues itself.
func previousTurn(conversation *Conversation, secrets *runSecrets) *run.Result {
	previous := &run.Result{Status: run.Completed, Session: conversation.Session, Exchanges: conversation.Exchanges}
	previous.Output.Text = conversation.LastReply
	if conversation.unmasked == nil {
		return secrets.unmaskExchanges(previous)
	}
	previous.Exchanges = conversation.unmasked
	return previous
}

// newChatWorkflow returns a workflow of one agent state. The texts are inputs, so that they are never read as templates.
func newChatWorkflow(request ChatRequest) *workflow.Workflow {
	action := &workflow.Agent{
		Provider:     domain.Text{Source: "{{.inputs.agent}}"},
		Prompt:       domain.Text{Source: "{{.inputs.message}}"},
		ContinueFrom: domain.Text{Source: chatState},
		Options:      workflow.Arguments(request.Agent.Options),
	}
	if request.Agent.SystemPrompt != "" {
		action.SystemPrompt = domain.Text{Source: "{{.inputs.system}}"}
	}
	state := &workflow.State{Name: chatState, Type: workflow.AgentType, OnSuccess: domain.Text{Source: "done"}, Action: action}
	if request.Timeout > 0 {
		state.Timeout = domain.Text{Source: request.Timeout.String()}
	}
	done := &workflow.State{Name: "done", Type: workflow.TerminalType, Action: &workflow.Terminal{}}
	return &workflow.Workflow{
		Source:  workflow.Source{Ref: request.Agent.Provider, Dir: request.Agent.Dir},
		Initial: domain.Text{Source: chatState},
		Order:   []string{chatState},
		States:  map[string]*workflow.State{chatState: state, "done": done},
	}
}
