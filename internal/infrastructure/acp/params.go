package acp

import (
	"encoding/json"
	"net/url"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
)

// This file reads the params that the SDK would refuse, or take for something else.

type initializeParams struct {
	ProtocolVersion    domain.Value
	ClientInfo         struct{ Name string }
	ClientCapabilities struct {
		Elicitation struct{ Form lenient.Object[struct{}] }
		Meta        struct {
			TerminalOutput bool `json:"terminal_output"`
		} `json:"_meta"`
	}
}

// sessionParams is the one member that all messages about a session have.
type sessionParams struct{ SessionID string }

// openParams are the params of session/new, session/load and session/resume.
type openParams struct {
	MCPServers lenient.List[json.RawMessage]
	Meta       struct {
		AWF struct{ Create lenient.Bool }
	} `json:"_meta"`
}

// promptBlock is a content block of a prompt. Text may be of any type, so that a block without text can be refused.
type promptBlock struct {
	Type, URI string
	Text      domain.Value
	Resource  struct{ URI string }
}

// repair returns params for the SDK without the members that are read here, or nil to leave them as they are.
func repair(method string, params json.RawMessage) json.RawMessage {
	empty := []domain.Value{}
	switch method {
	case sdk.AgentMethodInitialize:
		return jsonrpc.Marshal(struct{}{})
	case sdk.AgentMethodSessionNew, sdk.AgentMethodSessionLoad, sdk.AgentMethodSessionResume:
		sent := lenient.Decode[struct{ SessionID, Cwd domain.Value }](params)
		return jsonrpc.Marshal(domain.Values{"sessionId": sent.SessionID, "cwd": sent.Cwd, "mcpServers": empty})
	case sdk.AgentMethodSessionPrompt:
		sent := lenient.Decode[struct{ SessionID domain.Value }](params)
		return jsonrpc.Marshal(domain.Values{"sessionId": sent.SessionID, "prompt": empty})
	case sdk.AgentMethodSessionList, sdk.AgentMethodLogout:
		if params == nil {
			return jsonrpc.Marshal(struct{}{})
		}
	}
	return nil
}

// remoteServer is all that is kept of a remote client's MCP server, so that no agent can read a command into it.
type remoteServer struct {
	Type    string           `json:"type"`
	Name    string           `json:"name"`
	URL     string           `json:"url"`
	Headers []sdk.HttpHeader `json:"headers"`
}

// mcpServers returns a session's servers as they were sent or, for a remote client, only those that have a URL.
func mcpServers(sent []json.RawMessage, remote bool) []json.RawMessage {
	var servers []json.RawMessage
	for _, raw := range sent {
		if !lenient.IsObject(raw) {
			continue
		}
		if remote {
			server := remoteServer{Headers: []sdk.HttpHeader{}}
			if json.Unmarshal(raw, &server) != nil || server.Type != "http" && server.Type != "sse" {
				continue
			}
			raw, _ = json.Marshal(server) // It holds only what was just decoded.
		}
		servers = append(servers, raw)
	}
	return servers
}

// promptBlocks reads a prompt. A block of an unknown type stays as context.
func promptBlocks(params json.RawMessage) ([]run.Block, error) {
	prompt := lenient.Decode[struct{ Prompt []json.RawMessage }](params).Prompt
	if prompt == nil {
		return nil, domain.Errorf(domain.BadUsage, "prompt must be a list of content blocks")
	}
	var blocks []run.Block
	for i, raw := range prompt {
		block := run.Block{Raw: raw}
		switch sent := lenient.Decode[promptBlock](raw); sent.Type {
		case "":
			return nil, domain.Errorf(domain.BadUsage, "block %d of the prompt has no type", i+1)
		case "text":
			text, isString := sent.Text.(string)
			if !isString {
				return nil, domain.Errorf(domain.BadUsage, "block %d of the prompt has no text", i+1)
			}
			block = run.Block{Text: text}
		case "resource_link":
			block.Mention = mention(sent.URI)
		case "resource":
			block.Mention = mention(sent.Resource.URI)
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// mention returns the path of a local file's URI, and any other URI as it is.
func mention(uri string) string {
	parsed, err := url.Parse(uri)
	if err == nil && parsed.Scheme == "file" && parsed.Path != "" && (parsed.Host == "" || parsed.Host == "localhost") {
		return parsed.Path
	}
	return uri
}
