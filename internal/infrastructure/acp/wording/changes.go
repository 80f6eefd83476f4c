package wording

import (
	"strings"

	"awf/internal/domain/run"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

// A reply shows at most this much of a patch, and this many files.
const (
	maxPatch       = 128 << 10
	maxListedFiles = 100
)

// Diff implements ports.Replies.
func (Markdown) Diff(files []run.FileChange, patch string, warnings []string) string {
	var parts []string
	for _, warning := range warnings {
		parts = append(parts, "**Warning:** "+markdown.Text(warning))
	}
	if len(files) == 0 {
		return strings.Join(append(parts, "No file was changed."), "\n\n")
	}
	parts = append(parts, "**"+run.Stat(files)+"**", listFiles(files))
	if patch != "" {
		parts = append(parts, markdown.Fence("diff", display.Head(patch, maxPatch)))
	}
	if len(patch) > maxPatch {
		parts = append(parts, "The patch is cut here. `awf diff` prints all of it.")
	}
	return strings.Join(parts, "\n\n")
}

// Undone implements ports.Replies.
func (Markdown) Undone(step string, files []run.FileChange, arguments string) string {
	if len(files) == 0 {
		return "Nothing to take back: the files hold no edits of " + markdown.Code(step) + "."
	}
	return "Took back " + markdown.Code(step) + ": " + run.Stat(files) + "\n\n" + listFiles(files) +
		"\n\nTo undo that, send " + markdown.Code("/undo "+arguments) + "."
}

func listFiles(files []run.FileChange) string {
	var lines []string
	for _, file := range files[:min(len(files), maxListedFiles)] {
		lines = append(lines, "- "+markdown.Code(display.OneLine(file.String(), 500)))
	}
	if len(files) > maxListedFiles {
		lines = append(lines, "- and "+display.Count(len(files)-maxListedFiles, "other"))
	}
	return strings.Join(lines, "\n")
}
