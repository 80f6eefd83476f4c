package mock

import (
	"encoding/json"
	"strings"

	"awf/internal/domain"
)

// params holds the members that the mock reads of a client's requests. One of the wrong type counts as missing.
type params struct {
	SessionID string
	// ClientCapabilities is that of initialize.
	ClientCapabilities json.RawMessage

	// Cwd, MCPServers and Meta are those of a request that opens a session.
	Cwd        string
	MCPServers []struct{ Name string }
	Meta       struct {
		ClaudeCode struct {
			Options struct{ Tools domain.Value }
		}
	} `json:"_meta"`

	// ModeID is that of session/set_mode, and ConfigID and Value are those of session/set_config_option.
	ModeID, ConfigID, Value string

	// Prompt is that of session/prompt. It is nil unless the client sent a list.
	Prompt []struct{ Type, Text string }
}

// promptText returns the prompt's blocks of text, each on a line of its own.
func (p params) promptText() string {
	var texts []string
	for _, block := range p.Prompt {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (p params) blockTypes() []string {
	types := []string{}
	for _, block := range p.Prompt {
		types = append(types, block.Type)
	}
	return types
}

func (p params) serverNames() []string {
	names := []string{}
	for _, server := range p.MCPServers {
		names = append(names, server.Name)
	}
	return names
}
