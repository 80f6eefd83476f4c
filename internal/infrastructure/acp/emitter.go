package acp

import (
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/sjson"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/jsonrpc"
)

// SessionUpdateEmitter sends session updates, in the order of its calls. It reports no failure,
// because a write that fails ends the connection.
//
// Updates are the plain types below: the SDK's unions encode each one three times over.
type SessionUpdateEmitter struct{ gate *gate.Gate }

// update is one of the types below.
type update interface{ isUpdate() }

func (textChunk) isUpdate()      {}
func (toolCall) isUpdate()       {}
func (planUpdate) isUpdate()     {}
func (commandsUpdate) isUpdate() {}
func (modeUpdate) isUpdate()     {}
func (usageUpdate) isUpdate()    {}

func (e SessionUpdateEmitter) emit(sessionID string, u update) {
	object, _ := json.Marshal(u) // It holds only strings and numbers.
	e.emitRaw(sessionID, object)
}

// emitRaw sends an update that is JSON already. It is spliced in, not encoded, so that a forwarded update keeps its bytes.
func (e SessionUpdateEmitter) emitRaw(sessionID string, object []byte) {
	frame := jsonrpc.Notification(sdk.ClientMethodSessionUpdate, map[string]string{"sessionId": sessionID})
	frame, _ = sjson.SetRawBytes(frame, "params.update", object) // It fails only on a malformed path.
	_ = e.gate.Send(jsonrpc.Line(frame))
}

type textChunk struct {
	Update  string    `json:"sessionUpdate"`
	Content textBlock `json:"content"`
}

func agentText(text string) textChunk { return textChunk{run.MessageChunk, textBlock{"text", text}} }
func thoughtText(text string) textChunk {
	return textChunk{run.ThoughtChunk, textBlock{"text", text}}
}
func userText(text string) textChunk { return textChunk{"user_message_chunk", textBlock{"text", text}} }

type planUpdate struct {
	Update  string          `json:"sessionUpdate"`
	Entries []sdk.PlanEntry `json:"entries"`
}

type usageUpdate struct {
	Update string     `json:"sessionUpdate"`
	Used   int        `json:"used"`
	Size   int        `json:"size"`
	Cost   *usageCost `json:"cost,omitempty"`
}

type usageCost struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}

type commandsUpdate struct {
	Update   string    `json:"sessionUpdate"`
	Commands []command `json:"availableCommands"`
}

type command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Hint string `json:"hint"`
	} `json:"input,omitzero"`
}

// modeUpdate reports a session's mode, as such or as its config option.
type modeUpdate struct {
	Update  string                    `json:"sessionUpdate"`
	Mode    run.Mode                  `json:"currentModeId,omitempty"`
	Options []sdk.SessionConfigOption `json:"configOptions,omitempty"`
}

// Statuses of tool calls and of a plan's entries.
const (
	pending    = "pending"
	inProgress = "in_progress"
	completed  = "completed"
	failed     = "failed"
)

// toolCall announces or updates a tool call.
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
