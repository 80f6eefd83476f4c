package workflow

import (
	"maps"
	"path/filepath"

	"awf/internal/domain"
)

// Move says that a run's project now lies in another directory. Both paths are absolute.
type Move struct {
	From string `json:"from" secret:"keep"`
	To   string `json:"to" secret:"keep"`
}

// Source returns a source with the paths that it has after the move. A file outside the project stays where it is,
// but no workflow goes on running outside it.
func (m Move) Source(source Source) Source {
	if !domain.IsWithin(source.Dir, m.From) {
		source.Dir = m.From
	}
	source.Dir, source.Path = m.Path(source.Dir), m.Path(source.Path)
	source.Templates = maps.Clone(source.Templates)
	for name, file := range source.Templates {
		source.Templates[name] = File{Path: m.Path(file.Path), Text: file.Text}
	}
	return source
}

// Path returns where a file lies after the move.
func (m Move) Path(path string) string {
	if !domain.IsWithin(path, m.From) {
		return path
	}
	inside, _ := filepath.Rel(m.From, path) // IsWithin has seen it succeed.
	return filepath.Join(m.To, inside)
}
