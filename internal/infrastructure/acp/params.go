package acp

import (
	"encoding/json"
	"net/url"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// This file reads the params that the SDK would refuse, or take for something else.

// repair returns params for the SDK without the members that are read here, or nil to leave them as they are.
func repair(method string, params json.RawMessage) json.RawMessage {
	switch method {
	case sdk.AgentMethodInitialize:
		return json.RawMessage(`{}`)
	case sdk.AgentMethodSessionNew, sdk.AgentMethodSessionLoad, sdk.AgentMethodSessionResume:
		return json.RawMessage(gjson.GetBytes(params, `{sessionId,cwd,"mcpServers":![]}`).Raw)
	case sdk.AgentMethodSessionPrompt:
		return json.RawMessage(gjson.GetBytes(params, `{sessionId,"prompt":![]}`).Raw)
	case sdk.AgentMethodSessionList, sdk.AgentMethodLogout:
		if params == nil {
			return json.RawMessage(`{}`)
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
func mcpServers(params json.RawMessage, remote bool) []json.RawMessage {
	var servers []json.RawMessage
	for _, sent := range gjson.GetBytes(params, "mcpServers").Array() {
		raw := json.RawMessage(sent.Raw)
		if remote {
			server := remoteServer{Headers: []sdk.HttpHeader{}}
			if json.Unmarshal(raw, &server) != nil || server.Type != "http" && server.Type != "sse" {
				continue
			}
			raw, _ = json.Marshal(server)
		}
		if sent.IsObject() {
			servers = append(servers, raw)
		}
	}
	return servers
}

// promptBlocks reads a prompt. A block of an unknown type stays as context.
func promptBlocks(params json.RawMessage) ([]run.Block, error) {
	prompt := gjson.GetBytes(params, "prompt")
	if !prompt.IsArray() {
		return nil, domain.Errorf(domain.BadUsage, "prompt must be a list of content blocks")
	}
	var blocks []run.Block
	for i, sent := range prompt.Array() {
		var block run.Block
		switch kind := sent.Get("type").Str; kind {
		case "":
			return nil, domain.Errorf(domain.BadUsage, "block %d of the prompt has no type", i+1)
		case "text":
			text := sent.Get("text")
			if text.Type != gjson.String {
				return nil, domain.Errorf(domain.BadUsage, "block %d of the prompt has no text", i+1)
			}
			blocks = append(blocks, run.Block{Text: text.Str})
			continue
		case "resource_link":
			block.Mention = mention(sent.Get("uri").Str)
		case "resource":
			block.Mention = mention(sent.Get("resource.uri").Str)
		}
		block.Raw = json.RawMessage(sent.Raw)
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// mention returns the path of a local file's URI, and any other URI as it is.
func mention(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" && parsed.Path != "" && (parsed.Host == "" || parsed.Host == "localhost") {
		return parsed.Path
	}
	return uri
}
