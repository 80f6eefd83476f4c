package run

import (
	"encoding/json"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// AgentSpec says which agent to reach, and how it is set up.
type AgentSpec struct {
	Provider string
	// Definition is set if a config file defines the provider.
	Definition *workflow.AgentDefinition
	// Dir is absolute.
	Dir          string
	Options      domain.Values
	SystemPrompt string
	// Env holds the variables that the step gives to the agent's process.
	Env map[string]string
	// Forms is set if somebody can fill in the forms that the agent sends.
	Forms bool
}

// AgentRequest is one prompt for an agent.
type AgentRequest struct {
	AgentSpec
	Prompt string
	// Policy is how the agent's requests will be answered, and so what it must not do unasked.
	Policy workflow.Policy
	// Paths is set where reads or edits may be allowed without a question.
	Paths PathRules
	// Context holds ACP content blocks, for agents that accept their type.
	Context []json.RawMessage
	// MCPServers holds the editor's servers, as it sent them.
	MCPServers []json.RawMessage
	// Session is the session to continue, or nil for a new one.
	Session *AgentSession
	// History holds the session's earlier exchanges, for providers that keep none themselves.
	History []Exchange
	// LastReply is the session's latest reply, if it is known. A replay of the session is whole once it has come.
	LastReply string
	// SessionCost is the latest running total of cost that the agent reported for Session, if the run knows one.
	SessionCost float64
}

// AgentSession identifies a session across processes.
type AgentSession struct {
	Provider string `json:"provider" secret:"keep"`
	ID       string `json:"id" secret:"keep"`
	// Nonce tells apart the sessions of processes that give out the same IDs.
	Nonce string `json:"nonce,omitempty" secret:"keep"`
	// Stateless is set if the provider remembers nothing, and must be sent the History.
	Stateless bool `json:"stateless,omitempty"`
}

// Exchange is a prompt and its reply, under a system prompt.
type Exchange struct {
	System string `json:"system,omitempty"`
	Prompt string `json:"prompt"`
	Reply  string `json:"reply"`
	// Checks, in a chat, tells whether the secrets in the stored exchange have changed.
	Checks *SecretChecks `json:"checks,omitempty" secret:"keep"`
}

// AgentReply is the end of a turn.
type AgentReply struct {
	// Text is the final reply: no notices, no thoughts, and of the text between tool calls only the last.
	Text string
	// Tokens is zero if the agent reported none.
	Tokens Tokens
	// Cost is the turn's cost in US dollars, and SessionCost the agent's running total. Both count only if HasCost is set.
	Cost, SessionCost float64
	HasCost           bool
	// Session is set as soon as there is one, also beside an error.
	Session *AgentSession
	// SessionLost is set, beside an error, if the agent no longer has the session and did not get the prompt.
	SessionLost bool
}

// Kinds of AgentUpdate that awf reads. Others are passed on.
const (
	MessageChunk   = "agent_message_chunk"
	ThoughtChunk   = "agent_thought_chunk"
	ToolCall       = "tool_call"
	ToolCallUpdate = "tool_call_update"
)

// AgentUpdate is one ACP session update from an agent, with the fields that awf reads beside it.
type AgentUpdate struct {
	Kind string `json:"kind" secret:"keep"`
	// Text is the piece that this update adds to a stream: a chunk's text, or a tool's terminal output.
	Text   string `json:"text,omitempty" secret:"masked"`
	ToolID string `json:"tool,omitempty" secret:"masked"`
	Title  string `json:"title,omitempty" secret:"masked"`
	Status string `json:"status,omitempty" secret:"keep"`
	// Replaces is set on a chunk that begins a new answer in place of the text before it. It is not stored.
	Replaces bool `json:"-"`
	// Raw is the whole update object, as valid JSON on one line.
	Raw json.RawMessage `json:"raw" secret:"masked"`
}

// EndsToolCall reports whether the update says that its tool call has completed or failed.
func (u AgentUpdate) EndsToolCall() bool {
	return u.Status == string(Completed) || u.Status == string(Failed)
}

// ToolRequest is an agent's request for permission.
type ToolRequest struct {
	ID    string `json:"id" secret:"masked"`
	Kind  string `json:"kind,omitempty" secret:"keep"`
	Title string `json:"title"`
	// Detail is the command or the diff, as plain text.
	Detail  string   `json:"detail,omitempty"`
	Options []Option `json:"-"`
	// Preapproved is set if allowed_tools lists the tool.
	Preapproved bool `json:"-"`
	// Objection says why only a person, or the policy that allows everything, may allow this read or edit.
	Objection string `json:"-"`
	// ForbiddenBy names the option of the state that rules the call out, whatever the policy.
	ForbiddenBy string `json:"forbidden_by,omitempty" secret:"keep"`
	// Raw is the request's toolCall object.
	Raw json.RawMessage `json:"raw,omitempty"`
}
