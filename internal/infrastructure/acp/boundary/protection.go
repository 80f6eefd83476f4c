package boundary

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// gitTimeout is how long git may take to say where its files are.
const gitTimeout = 30 * time.Second

// protectedNames are the files and folders that tell git, awf, an agent, an editor or a shell what to run.
var protectedNames = []string{
	".git", ".gitconfig", ".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", ".awf", ".awf.yaml",
	".agents", ".claude", ".claude.json", ".codex", ".copilot", ".cursor", ".devin", ".factory", ".gemini", ".goose", ".grok",
	".junie", ".kilo", ".kilocode", ".kimi", ".kiro", ".mcp.json", ".openclaw", ".opencode", ".pi", ".qoder", ".qwen", ".trae", ".vibe",
	"kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc",
	".github/copilot", ".github/hooks", ".github/mcp.json", ".config/git", ".config/goose", ".config/kilo", ".config/opencode",
	".vscode", ".zed", ".envrc", ".ssh", ".profile", ".bash_profile", ".bashrc", ".zprofile", ".zshenv", ".zshrc",
}

// protection holds what no edit may change unasked.
type protection struct {
	// top is the root of the session's repository, or "". Protected names above it do not count, as agents keep worktrees there.
	top    string
	places []protectedPath
}

// protectedPath is a protected file or folder, with its links resolved. A star in its path stands for any part of a name.
type protectedPath struct {
	path, reason string
}

// protection finds the protected paths anew for each call, because the agent or a step beside it may have changed them.
func (b Boundary) protection() protection {
	var p protection
	for _, path := range b.Run {
		p.add(path, "is part of what the workflow runs")
	}
	for _, command := range b.Commands {
		for _, path := range scriptsOf(command) {
			p.add(path, "is a script that the workflow runs")
		}
	}
	for i, dir := range append([]string{b.Dir}, b.ExtraDirs...) {
		for _, path := range gitPaths(dir) {
			p.add(path, "holds git's settings or hooks")
		}
		for _, above := range upwards(resolve(dir)) {
			p.addLinks(above)
			if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
				if i == 0 {
					p.top = above
				}
				break
			}
		}
	}
	return p
}

func (p *protection) add(path, reason string) {
	p.places = append(p.places, protectedPath{resolve(path), reason})
}

// addLinks protects the targets of the links among a directory's protected names and their entries.
func (p *protection) addLinks(dir string) {
	for _, name := range protectedNames {
		for _, link := range linksAt(filepath.Join(dir, name)) {
			p.add(link, "holds the settings in "+name)
		}
	}
}

// linksAt returns the links among a path and its entries.
func linksAt(path string) []string {
	var links []string
	if _, err := os.Readlink(path); err == nil {
		links = append(links, path)
	}
	entries, _ := os.ReadDir(path) // A file, or a missing folder, has none.
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 {
			links = append(links, filepath.Join(path, entry.Name()))
		}
	}
	return links
}

// gitPaths returns where git keeps the settings and hooks of a directory's repository, whatever those places are called.
func gitPaths(dir string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	printed, err := exec.CommandContext(ctx, "git", "-C", dir, "rev-parse", "--git-dir", "--git-common-dir", "--git-path", "hooks").Output()
	if err != nil {
		return nil // There is no repository that git would use.
	}
	var paths []string
	for _, path := range strings.Split(strings.TrimSuffix(string(printed), "\n"), "\n") {
		if !filepath.IsAbs(path) {
			path = dir + "/" + path
		}
		paths = append(append(paths, path), linksAt(resolve(path))...)
	}
	return paths
}

// reason says why a file is protected, or returns "". Letter case never matters, as on macOS.
func (p *protection) reason(written, resolved string) string {
	for _, path := range []string{written, resolved} {
		below := path
		if p.top != "" {
			below = strings.TrimPrefix(path, p.top+"/")
		}
		below = "/" + foldCase(below) + "/"
		if i := slices.IndexFunc(protectedNames, func(name string) bool { return strings.Contains(below, "/"+name+"/") }); i >= 0 {
			return "a change to " + protectedNames[i] + " can run commands"
		}
	}
	for _, place := range p.places {
		// To move or delete a folder changes all that is in it.
		if matches(resolved, place.path) || isInside(resolved, place.path) || isInside(place.path, resolved) {
			return resolved + " " + place.reason
		}
	}
	if hasHardLinks(resolved) {
		return resolved + " is a hard link to a file that may be anywhere"
	}
	return ""
}

// hasHardLinks reports whether a file has other names, as those do that pnpm and uv link from a store that projects share.
func hasHardLinks(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	stat, isUnix := info.Sys().(*syscall.Stat_t)
	return isUnix && stat.Nlink > 1
}

func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// matches reports whether a path, or a folder above it, fits a pattern in which only the star is special.
func matches(path, pattern string) bool {
	pattern = strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`).Replace(foldCase(pattern))
	return slices.ContainsFunc(upwards(foldCase(path)), func(candidate string) bool {
		matched, _ := filepath.Match(pattern, candidate) // The pattern is well formed, as it was escaped.
		return matched
	})
}
