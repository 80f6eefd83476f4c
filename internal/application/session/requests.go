package session

import (
	"encoding/json"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// OpenRequest opens a session.
type OpenRequest struct {
	Editor ports.Editor
	// ID is empty for a new session.
	ID string
	// Dir is ignored for a stored session, which stays in its own.
	Dir        string
	MCPServers []json.RawMessage
	// Create makes a load open ID as a new session if none is stored. A session is stored only from its first prompt on.
	Create bool
}

// State is what an editor is told about a session that it has opened.
type State struct {
	ID   string
	Mode run.Mode
}

// PromptRequest is one message of the user.
type PromptRequest struct {
	Editor    ports.Editor
	SessionID string
	Blocks    []run.Block
	// Workflow, if set, is run with Inputs, and Blocks is ignored.
	Workflow string
	Inputs   domain.Values
	// Admitted, if set, is called as soon as a cancel would reach this prompt.
	Admitted func()
	// Answered, if set, must be closed once the response is written or never will be. The next turn waits for it.
	Answered <-chan struct{}
}

// CloseRequest closes a session.
type CloseRequest struct {
	Editor    ports.Editor
	SessionID string
	// Admitted is called as soon as later requests find the session closed. Its turn may take much longer to end.
	Admitted func()
	// Detached is called once the editor will be shown nothing more of the session, unless it was loaded again meanwhile.
	Detached func()
}

// TurnResult is how a prompt ended.
type TurnResult struct {
	Cancelled bool
	// Run is nil if the turn ran nothing.
	Run *engine.Report
	// Error is set if the prompt failed other than in a run.
	Error domain.ErrorKind
}
