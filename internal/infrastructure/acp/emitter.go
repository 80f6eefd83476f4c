package acp

import (
	"context"
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
)

// SessionUpdateEmitter sends session updates, in the order of its calls. It reports no failure,
// because a write that fails ends the connection.
type SessionUpdateEmitter struct {
	conn *sdk.AgentSideConnection
	gate *gate.Gate
}

// update is one of the types below.
type update interface{ isUpdate() }

type (
	agentText      string
	userText       string
	thoughtText    string
	planUpdate     []planEntry
	commandsUpdate []domain.SlashCommand
	modeUpdate     domain.Mode
	configUpdate   domain.Mode
)

func (agentText) isUpdate()      {}
func (userText) isUpdate()       {}
func (thoughtText) isUpdate()    {}
func (planUpdate) isUpdate()     {}
func (commandsUpdate) isUpdate() {}
func (modeUpdate) isUpdate()     {}
func (configUpdate) isUpdate()   {}

// toSDKUpdate leaves no list nil, which the SDK would write as null.
func toSDKUpdate(u update) (converted sdk.SessionUpdate) {
	switch u := u.(type) {
	case agentText:
		converted = sdk.UpdateAgentMessageText(string(u))
	case userText:
		converted = sdk.UpdateUserMessageText(string(u))
	case thoughtText:
		converted = sdk.UpdateAgentThoughtText(string(u))
	case planUpdate:
		entries := make([]sdk.PlanEntry, len(u))
		for i, entry := range u {
			entries[i] = sdk.PlanEntry{Content: entry.label(), Status: sdk.PlanEntryStatus(entry.status), Priority: sdk.PlanEntryPriorityMedium}
		}
		converted = sdk.UpdatePlan(entries...)
	case commandsUpdate:
		commands := make([]sdk.AvailableCommand, len(u))
		for i, command := range u {
			commands[i] = sdk.AvailableCommand{Name: command.Name, Description: command.Description}
			if command.Hint != "" {
				commands[i].Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: command.Hint}}
			}
		}
		converted.AvailableCommandsUpdate = &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}
	case modeUpdate:
		converted.CurrentModeUpdate = &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(u)}
	case configUpdate:
		converted.ConfigOptionUpdate = &sdk.SessionConfigOptionUpdate{ConfigOptions: modeOptions(domain.Mode(u))}
	}
	return converted
}

func (e *SessionUpdateEmitter) emit(sessionID string, u update) {
	_ = e.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: sdk.SessionId(sessionID), Update: toSDKUpdate(u)})
}

// emitRaw sends an update object as it is. Session ids are awf's own, and need no escapes.
func (e *SessionUpdateEmitter) emitRaw(sessionID string, object []byte) {
	frame := make([]byte, 0, len(object)+128)
	frame = append(frame, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"`...)
	frame = append(append(frame, sessionID...), `","update":`...)
	_ = e.gate.Send(append(append(frame, object...), "}}\n"...))
}

// Statuses of tool calls and of a plan's entries.
const (
	pending    = "pending"
	inProgress = "in_progress"
	completed  = "completed"
	failed     = "failed"
)

// toolCall announces or updates a tool call. Every step sends several, so it is spared the SDK's costly unions.
type toolCall struct {
	Update  string        `json:"sessionUpdate"`
	ID      string        `json:"toolCallId"`
	Title   string        `json:"title,omitempty"`
	Kind    string        `json:"kind,omitempty"`
	Status  string        `json:"status,omitempty"`
	Content []toolContent `json:"content,omitzero"`
	Meta    terminalMeta  `json:"_meta,omitzero"`
}

type toolContent struct {
	Type       string    `json:"type"`
	Content    textBlock `json:"content,omitzero"`
	TerminalID string    `json:"terminalId,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// terminalMeta is the convention by which an editor shows output that the agent supplies in a terminal.
type terminalMeta struct {
	Info   *terminalPart `json:"terminal_info,omitempty"`
	Output *terminalPart `json:"terminal_output,omitempty"`
	Exit   *terminalPart `json:"terminal_exit,omitempty"`
}

type terminalPart struct {
	ID       string `json:"terminal_id"`
	Cwd      string `json:"cwd,omitempty"`
	Data     string `json:"data,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
}

func textContent(markdown string) []toolContent {
	if markdown == "" {
		return []toolContent{}
	}
	return []toolContent{{Type: "content", Content: textBlock{"text", markdown}}}
}

func (e *SessionUpdateEmitter) emitToolCall(sessionID string, call toolCall) {
	object, _ := json.Marshal(call) // It holds only strings and numbers.
	e.emitRaw(sessionID, object)
}
