package engine

import (
	"path/filepath"
	"strings"

	"awf/internal/domain"
)

// CommandName returns the name under which a workflow stands in the menu. Editors allow neither slashes nor spaces.
func CommandName(ref string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(ref, "/", ":")), "-")
}

// DisplayName returns a workflow as editors name it: by its command, such as team:greet, unless it was run by its file's path.
func DisplayName(ref string) string {
	if filepath.IsAbs(ref) || domain.HasYAMLEnding(ref) {
		return ref
	}
	return CommandName(ref)
}
