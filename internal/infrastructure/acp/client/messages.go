package client

import (
	"encoding/json"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

// This file holds the parts of an agent's messages that awf reads. The SDK's types would refuse a whole message for one odd member.

// initializeResult is the answer to initialize.
type initializeResult struct {
	ProtocolVersion   json.RawMessage
	AgentInfo         agentInfo
	AgentCapabilities capabilities
}

type agentInfo struct{ Name, Version string }

type capabilities struct {
	LoadSession capability
	Auth        struct{ Status capability }
	Prompt      struct{ EmbeddedContext, Image, Audio capability }                      `json:"promptCapabilities"`
	MCP         struct{ HTTP, SSE capability }                                          `json:"mcpCapabilities"`
	Session     struct{ Close, Resume, SystemPrompt, AdditionalDirectories capability } `json:"sessionCapabilities"`
}

// capability is a feature, which an agent may offer with true or with an object.
type capability struct{ offered bool }

// UnmarshalJSON reads either form.
func (c *capability) UnmarshalJSON(data []byte) error {
	c.offered = string(data) == "true" || lenient.IsObject(data)
	return nil
}

// sessionResult is the answer to session/new, session/load or session/resume.
type sessionResult struct {
	SessionID string
	Modes     lenient.Object[struct {
		CurrentModeID  string
		AvailableModes []struct{ ID string }
	}]
	Models        lenient.Object[struct{}]
	ConfigOptions []configOption
}

type configOption struct {
	ID, Category string
	Options      []struct{ Value string }
}

// promptResult is the answer to session/prompt.
type promptResult struct {
	StopReason string
	Usage      tokenUsage
	Meta       struct {
		Quota struct {
			ModelUsage []modelUsage `json:"model_usage"`
		}
		// AWF is present if the agent is another awf.
		AWF lenient.Object[struct {
			RunID  string
			Status run.Status
			Error  domain.ErrorKind
		}]
	} `json:"_meta"`
}

type tokenUsage struct {
	InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens, TotalTokens lenient.Int
}

// updateParams are the params of session/update.
type updateParams struct {
	SessionID string
	Update    json.RawMessage
}

// sessionUpdate is an update of any kind, or the tool call of a permission request.
type sessionUpdate struct {
	Kind                             string `json:"sessionUpdate"`
	ToolKind                         string `json:"kind"`
	MessageID, ToolCallID            string
	Name, Title, Status, Description string
	Content, RawInput, Locations     json.RawMessage
	Cost                             lenient.Object[reportedCost]
	AvailableCommands                []struct{ Name string }
	Meta                             updateMeta `json:"_meta"`
}

// contentBlock is a block of a prompt or of a chunk.
type contentBlock struct {
	Type, Text string
	Resource   struct{ URI string }
	// Content is set by agents that wrap a chunk's blocks as they wrap those of a tool call.
	Content struct{ Text string }
}

// toolContent is one item of a tool call's content.
type toolContent struct {
	Type, Path, OldText, NewText string
	Content                      struct{ Text string }
}

// permissionParams are the params of session/request_permission.
type permissionParams struct {
	SessionID string
	ToolCall  json.RawMessage
	Options   lenient.List[struct {
		OptionID, Name string
		Kind           run.OptionKind
	}]
}

// formParams are the params of elicitation/create.
type formParams struct {
	SessionID, Mode, Message string
	RequestedSchema          json.RawMessage
}

// formField is one property of a form's schema.
type formField struct {
	Type        string
	Enum, OneOf json.RawMessage
	// Meta is keyed by the agent's name.
	Meta map[string]struct{ IsSecret lenient.Bool } `json:"_meta"`
}
