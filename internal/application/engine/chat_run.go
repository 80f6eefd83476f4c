package engine

import (
	"cmp"
	"context"
	"time"

	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// chatState names the one agent state of a chat's run.
const chatState = "chat"

// ChatRequest is one message for an agent, outside any workflow.
type ChatRequest struct {
	Agent run.AgentSpec
	Text  string
	// Timeout is 0 for none.
	Timeout time.Duration
	// Conversation, if set, is continued, and brought up to date.
	Conversation *Conversation
	Options
}

// Conversation is what continues a chat in a later command. It may be stored, as it holds no secret.
type Conversation struct {
	Session   *run.AgentSession `json:"session,omitempty"`
	Exchanges []run.Exchange    `json:"exchanges,omitempty"`
}

// Chat sends a message as a run of one agent state, which no list of runs shows. The session stays open.
func (e *Engine) Chat(ctx context.Context, request ChatRequest) (*Report, error) {
	agent := request.Agent
	r := e.newRun(e.Projects(agent.Dir), request.Options)
	if err := e.Agents.Check(agent); err != nil {
		return nil, r.maskError(domain.Errorf(domain.BadUsage, "%v", err))
	}
	if agent.Definition != nil {
		r.config.Agents = map[string]workflow.AgentDefinition{agent.Provider: *agent.Definition}
		r.learnAgents()
	}
	// The agent may be awf, and the text a command that gives secrets.
	if command := (slash.Message{Text: request.Text}); command.Command() != "" {
		values, _, _ := command.Arguments()
		declared := SecretInputs(r.project)
		r.learnSecrets(declared, values)
		r.learnSecrets(declared, command.SecretValues(declared))
	}
	conversation := cmp.Or(request.Conversation, &Conversation{})
	previous := r.revealHistory(&run.Result{Status: run.Completed, Session: conversation.Session, Exchanges: conversation.Exchanges})
	state := r.beChat(agent.Provider, agent.Dir, request.Text, previous)
	action := state.Action.(*workflow.Agent)
	action.Options, action.SystemPrompt = workflow.Arguments(agent.Options), domain.Text{Source: "{{.inputs.system}}"}
	r.info.Inputs["system"] = agent.SystemPrompt
	if request.Timeout > 0 {
		state.Timeout = domain.Text{Source: request.Timeout.String()}
	}
	report, err := r.start(ctx)
	for session := range r.sessions {
		conversation.Session = &session
	}
	if err == nil && report.Status == run.Completed {
		stored := r.secrets.Load().MaskEvent(run.Event{Result: &run.Result{Exchanges: r.states.Get(chatState).Exchanges}})
		conversation.Exchanges = stored.Result.Exchanges
	}
	return report, err
}

// beChat makes the run one message for an agent, after the turn last if there is one. It returns the run's one agent state.
func (r *execution) beChat(agent, dir, text string, last *run.Result) *workflow.State {
	state := &workflow.State{Name: chatState, Type: workflow.AgentType, OnSuccess: domain.Text{Source: "done"}, Action: &workflow.Agent{
		Provider: domain.Text{Source: "{{.inputs.agent}}"}, Prompt: domain.Text{Source: "{{.inputs.message}}"}, ContinueFrom: domain.Text{Source: chatState},
	}}
	r.workflow = &workflow.Workflow{
		Source: workflow.Source{Ref: agent, Dir: dir}, Initial: domain.Text{Source: chatState}, Order: []string{chatState},
		States: map[string]*workflow.State{chatState: state, "done": {Name: "done", Type: workflow.TerminalType, Action: &workflow.Terminal{}}},
	}
	r.info = run.Info{Name: agent, Project: r.project.Root(), Source: r.workflow.Source, Inputs: domain.Values{"agent": agent, "message": text}, Chat: true}
	if last != nil {
		r.states.Set(chatState, last)
	}
	return state
}
