package run

import (
	"encoding/json"
	"time"
)

// Mode is how an editor session runs workflows.
type Mode string

// The modes.
const (
	AutoMode   Mode = "auto"
	StepMode   Mode = "step"
	DryRunMode Mode = "dry-run"
	// BackgroundMode detaches each run, so that it outlives the editor.
	BackgroundMode Mode = "background"
)

// ThreadInfo describes a stored editor session.
type ThreadInfo struct {
	ID    string `json:"id"`
	Dir   string `json:"dir"`
	Title string `json:"title"`
	// Updated is the time of the last entry.
	Updated time.Time `json:"-"`
}

// ThreadEntry is one record of an editor session. Beside Time, one field is set.
type ThreadEntry struct {
	Time time.Time `json:"time"`
	// User is what the user sent, and Reply what awf said outside any run, in Markdown.
	User  string `json:"user,omitempty"`
	Reply string `json:"reply,omitempty"`
	// Run says that an execution of a run is shown here.
	Run  *Mark `json:"run,omitempty"`
	Mode Mode  `json:"mode,omitempty"`
	// Released says that the session no longer waits for an answer to its parked run.
	Released bool `json:"released,omitempty"`
	// Trusted is a digest of an agent's command, named by the project, that the user allowed.
	Trusted string `json:"trusted,omitempty"`
}

// Mark points into a run's journal.
type Mark struct {
	ID string `json:"id"`
	// From is the index of the execution's first event.
	From int  `json:"from,omitempty"`
	Chat bool `json:"chat,omitempty"`
	// Detached is set if the thread follows an execution of another process, and those after it.
	Detached bool `json:"detached,omitempty"`
}

// Block is one part of an editor's prompt: Text, a Mention, or other context in Raw alone.
type Block struct {
	Text string
	// Mention is the decoded path of a file or folder, or any other URI as it came.
	Mention string
	// Raw is the ACP content block, for all but text.
	Raw json.RawMessage
}

// SlashCommand is an entry of an editor's menu.
type SlashCommand struct {
	Name        string
	Description string
	// Hint is empty for a command that takes nothing.
	Hint string
}
