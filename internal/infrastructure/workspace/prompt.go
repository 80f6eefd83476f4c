package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

func (p *Project) promptPlaces() []place {
	return p.places(p.Root(), "prompts", p.workspace.promptsPath)
}

// Prompts lists the prompt files by name, without those that another of the same name hides.
func (p *Project) Prompts() []ports.PromptFile {
	prompts := []ports.PromptFile{}
	for _, place := range p.promptPlaces() {
		for _, name := range filesUnder(place.dir, maxPromptDepth) {
			path := filepath.Join(place.dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(info.Name(), ".") {
				prompts = append(prompts, ports.PromptFile{name, place.origin, path, info.Size(), info.ModTime()})
			}
		}
	}
	slices.SortStableFunc(prompts, func(a, b ports.PromptFile) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(prompts, func(a, b ports.PromptFile) bool { return a.Name == b.Name })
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
