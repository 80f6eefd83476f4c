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

func (p *Project) promptDirs() []searchDir {
	return p.searchDirs(p.Root(), "prompts", p.workspace.promptsPath)
}

// Prompts lists the prompt files by name, without those that another of the same name hides.
func (p *Project) Prompts() []ports.PromptFile {
	prompts := []ports.PromptFile{}
	for _, searchDir := range p.promptDirs() {
		for _, name := range filesUnder(searchDir.dir, maxPromptDepth) {
			path := filepath.Join(searchDir.dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(info.Name(), ".") {
				prompts = append(prompts, ports.PromptFile{
					Name: name, Source: searchDir.origin, Path: path, Size: info.Size(), ModTime: info.ModTime(),
				})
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
	if !filepath.IsLocal(path) || hasDotDot(path) {
		return "", domain.Errorf(domain.BadUsage, "prompt path %q must stay inside the prompts directory", path)
	}
	for _, searchDir := range p.promptDirs() {
		if file := filepath.Join(searchDir.dir, path); isFile(file) {
			text, _, err := readText(file)
			return strings.TrimSpace(text), err
		}
	}
	var names []string
	for _, prompt := range p.Prompts() {
		names = append(names, prompt.Name)
	}
	return "", domain.Errorf(domain.NotFound, "prompt %q not found%s", path, nearest.Suggest(path, names))
}
