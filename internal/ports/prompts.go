package ports

import "time"

// ListPrompts lists, by name, the prompt files that a project sees.
type ListPrompts func() []PromptFile

// PromptFile is a file that an input can name as @prompts/Name.
type PromptFile struct {
	Name string `json:"name"`
	// Source is "env", "local" or "global".
	Source  string    `json:"source"`
	Path    string    `json:"path"`
	Size    int64     `json:"size"`
	ModTime time.Time `json:"mod_time"`
}
