package domain

import "encoding/json"

// Policy says how an agent's permission requests are answered. The zero value is unset, and acts as AskPolicy.
type Policy string

// The policies.
const (
	AskPolicy  Policy = "ask"
	AllowReads Policy = "allow-reads"
	AllowEdits Policy = "allow-edits"
	AllowAll   Policy = "allow"
	DenyAll    Policy = "deny"
)

// Policies returns the names of all policies.
func Policies() []string {
	return []string{string(AskPolicy), string(AllowReads), string(AllowEdits), string(AllowAll), string(DenyAll)}
}

// Decide answers a request for a tool of an ACP kind, or reports that a person must.
func (p Policy) Decide(toolKind string, preapproved bool) (allow, decided bool) {
	reads := toolKind == "read" || toolKind == "search" || toolKind == "think"
	allow = p != DenyAll && (p == AllowAll || preapproved ||
		p == AllowReads && reads || p == AllowEdits && (reads || toolKind == "edit"))
	return allow, allow || p == DenyAll
}

// Grant returns the ID of the option with which the policy allows a request, or "".
// A standing grant outlives the run, so only the policy that allows everything may give one.
func (p Policy) Grant(request *Question) string {
	if once := request.FirstOption(AllowOnce); once != "" || p != AllowAll {
		return once
	}
	return request.FirstOption(AllowAlways)
}

// AgentDefinition is an entry under agents in a config file: Command or URL is set.
type AgentDefinition struct {
	Command  []string
	Env      map[string]string
	URL      string
	TokenEnv string
	// FromProject is set if the project's file names it, and not the user's.
	FromProject bool
	// Dir is where Command starts: the project's root, or the directory of the user's config file.
	Dir string
}

// AgentSpec says which agent to reach, and how it is set up.
type AgentSpec struct {
	Provider string
	// Definition is set if a config file defines the provider.
	Definition *AgentDefinition
	// Dir is absolute.
	Dir          string
	Options      Values
	SystemPrompt string
	// Forms is set if somebody can fill in the forms that the agent sends.
	Forms bool
}

// AgentRequest is one prompt for an agent.
type AgentRequest struct {
	AgentSpec
	Prompt string
	// Policy is how the agent's requests will be answered, and so what it must not do unasked.
	Policy Policy
	// Paths is set where reads or edits may be allowed without a question.
	Paths WorkflowPaths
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
}

// AgentSession identifies a session across processes.
type AgentSession struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	// Nonce tells apart the sessions of processes that give out the same IDs.
	Nonce string `json:"nonce,omitempty"`
	// Stateless is set if the provider remembers nothing, and must be sent the History.
	Stateless bool `json:"stateless,omitempty"`
}

// Exchange is a prompt and its reply, under a system prompt.
type Exchange struct {
	System string `json:"system,omitempty"`
	Prompt string `json:"prompt"`
	Reply  string `json:"reply"`
	// Checks, in a chat, tells whether the secrets in the stored exchange have changed.
	Checks *SecretChecks `json:"checks,omitempty"`
}

// AgentReply is the end of a turn.
type AgentReply struct {
	// Text is the final reply: no notices, no thoughts, and of the text between tool calls only the last.
	Text string
	// Tokens is zero if the agent reported none.
	Tokens Tokens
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
	Kind string `json:"kind"`
	// Text is the piece that this update adds to a stream: a chunk's text, or a tool's terminal output.
	Text   string `json:"text,omitempty"`
	ToolID string `json:"tool,omitempty"`
	Title  string `json:"title,omitempty"`
	Status string `json:"status,omitempty"`
	// Replaces is set on a chunk that begins a new answer in place of the text before it. It is not stored.
	Replaces bool `json:"-"`
	// Raw is the whole update object, as valid JSON on one line.
	Raw json.RawMessage `json:"raw"`
}

// ToolRequest is an agent's request for permission.
type ToolRequest struct {
	ID    string `json:"id"`
	Kind  string `json:"kind,omitempty"`
	Title string `json:"title"`
	// Detail is the command or the diff, as plain text.
	Detail  string   `json:"detail,omitempty"`
	Options []Option `json:"-"`
	// Preapproved is set if allowed_tools lists the tool.
	Preapproved bool `json:"-"`
	// Objection says why only a person, or the policy that allows everything, may allow this read or edit.
	Objection string `json:"-"`
	// ForbiddenBy names the option of the state that rules the call out, whatever the policy.
	ForbiddenBy string `json:"forbidden_by,omitempty"`
	// Raw is the request's toolCall object.
	Raw json.RawMessage `json:"raw,omitempty"`
}
