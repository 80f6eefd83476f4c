package replay

import (
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// sourcePrefix starts the part under which a called workflow's source is recorded, once for the whole run.
const sourcePrefix = "source."

// SourcePath returns the path at which the source of the called workflow with this key is recorded.
func SourcePath(key string) run.Path { return run.Path("").Part(sourcePrefix + key) }

func isSourcePath(path run.Path) bool {
	return path.Owner() == "" && strings.HasPrefix(path.Last().Part, sourcePrefix)
}

// CalledSources returns the run's copies of the workflows that it has called, by where they are recorded.
func (h *History) CalledSources() map[run.Path]workflow.Source {
	sources := map[run.Path]workflow.Source{}
	for path, record := range h.records {
		if isSourcePath(path) {
			sources[path] = *record.Decision.Source
		}
	}
	return sources
}

// Move points the copies of called workflows, and the files of steps, to the project's new directory.
func (h *History) Move(move workflow.Move) {
	for path, source := range h.CalledSources() {
		h.records[path].Decision.Source = new(move.Source(source))
	}
	for _, step := range h.started {
		if step.File != nil {
			step.File.Path = move.Path(step.File.Path)
		}
	}
}
