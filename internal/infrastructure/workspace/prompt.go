package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/text/nearest"
)

// PromptFile is a file that an input can name as @prompts/Name.
type PromptFile struct {
	Name string `json:"name"`
	// Source is "env", "local" or "global".
	Source  string    `json:"source"`
	Path    string    `json:"path"`
	Size    int64     `json:"size"`
	ModTime time.Time `json:"mod_time"`
}

func (p *Project) promptPlaces() []place {
	return p.places(p.Root(), "prompts", p.workspace.promptsPath)
}

// Prompts lists the prompt files by name, without those that another of the same name hides.
func (p *Project) Prompts() []PromptFile {
	prompts := []PromptFile{}
	for _, place := range p.promptPlaces() {
		for _, name := range filesUnder(place.dir, maxPromptDepth) {
			path := filepath.Join(place.dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(info.Name(), ".") {
				prompts = append(prompts, PromptFile{name, place.origin, path, info.Size(), info.ModTime()})
			}
		}
	}
	slices.SortStableFunc(prompts, func(a, b PromptFile) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(prompts, func(a, b PromptFile) bool { return a.Name == b.Name })
}

const maxPromptDepth = 32

// Prompt implements ports.Project. The path may still start with @prompts/.
func (p *Project) Prompt(path string) (string, error) {
	path = strings.TrimPrefix(path, "@prompts/")
	if !filepath.IsLocal(path) || climbs(path) {
		return "", domain.Errorf(domain.BadUsage, "prompt path %q must stay inside the prompts directory", path)
	}
	for _, place := range p.promptPlaces() {
		if file := filepath.Join(place.dir, path); isFile(file) {
			text, _, err := readProse(file)
			return strings.TrimSpace(text), err
		}
	}
	var names []string
	for _, prompt := range p.Prompts() {
		names = append(names, prompt.Name)
	}
	return "", domain.Errorf(domain.NotFound, "prompt %q not found%s", path, nearest.Suggest(path, names))
}
