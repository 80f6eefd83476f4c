package client

import (
	"encoding/json"

	"awf/internal/infrastructure/acp/lenient"
)

// updateMeta is the _meta of an update. Each agent has its own keys, so all of them are read for any agent.
type updateMeta struct {
	GeminiRetry bool `json:"retry"`
	GeminiReset bool `json:"reset"`
	Codex       struct {
		Error struct {
			WillRetry      lenient.Bool
			CodexErrorInfo json.RawMessage
		}
		ThreadStatus struct{ Type string }
	}
	ClaudeCode      struct{ ParentToolUseID, ToolName string }
	ClaudeRateLimit json.RawMessage               `json:"_claude/rateLimit"`
	OpenCodeRetry   lenient.Object[openCodeRetry] `json:"opencode/retry"`
	OpenCodeChild   lenient.Object[struct{}]      `json:"opencode/child-session"`

	TerminalOutput      struct{ Data string } `json:"terminal_output"`
	TerminalOutputDelta struct{ Data string } `json:"terminal_output_delta"`
}

// restartsReply reports whether the text so far is void, because the agent asks its model again.
func (m *updateMeta) restartsReply() bool {
	return m.GeminiRetry || m.GeminiReset || bool(m.Codex.Error.WillRetry)
}

// interruptsReply reports whether the stream dropped and the model was told to go on. The model may start over instead.
func (m *updateMeta) interruptsReply() bool { return m.OpenCodeRetry.Present }

// modelFailed reports whether the model failed, whatever the stop reason will be.
func (m *updateMeta) modelFailed() bool { return m.Codex.ThreadStatus.Type == "systemError" }

// isFromSubagent reports whether the update's text is a subagent's.
func (m *updateMeta) isFromSubagent() bool {
	return m.ClaudeCode.ParentToolUseID != "" || m.OpenCodeChild.Present
}

// isAboutQuota reports whether a usage update is about the account, and so counts no tokens.
func (m *updateMeta) isAboutQuota() bool { return m.ClaudeRateLimit != nil }
