package template

import (
	"os"
	"path"
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
)

const (
	longestPath = 512
	// maxPathEnds bounds the guesses at where a path with spaces ends.
	maxPathEnds = 6
)

// resolveDirectory returns the scripts or prompts directory that holds the path written after it.
// Where that path ends depends on the quotes or the prose around it, so the longest one that exists is taken.
func resolveDirectory(scope *run.Scope, kind string, following []shellbind.Piece) string {
	var line string
	for ; len(following) > 0 && len(line) < longestPath; following = following[1:] {
		line += following[0].Text[:min(len(following[0].Text), longestPath)]
	}
	line, ok := strings.CutPrefix(strings.TrimLeft(line, `"'`), "/")
	if !ok {
		return scope.Resolve(kind, "")
	}
	candidates := pathCandidates(line)
	for i, rest := range slices.Backward(candidates) {
		resolved := scope.Resolve(kind, rest)
		if _, err := os.Stat(resolved); err == nil || i == 0 {
			if dir, ok := strings.CutSuffix(path.Clean(resolved), path.Clean("/"+rest)); ok {
				return dir
			}
		}
	}
	return scope.Resolve(kind, "")
}

// pathCandidates returns the paths that line may start with, the shortest first.
func pathCandidates(line string) []string {
	var candidates []string
	var rest []byte
	for _, c := range []byte(line + "\n") {
		if strings.IndexByte("$*?[{", c) >= 0 && len(candidates) == 0 { // Only the shell will know the name.
			dir, _ := path.Split(string(rest))
			return []string{dir}
		}
		if strings.IndexByte(" \t\r\n\"'`;|&<>(),:]", c) >= 0 && len(rest) > 0 {
			candidates = slices.Compact(append(candidates, strings.TrimRight(string(rest), ".!"), string(rest)))
		}
		if strings.IndexByte("\n;|<>", c) >= 0 || len(candidates) >= maxPathEnds {
			break
		}
		if c != '"' && c != '\'' && c != '\\' {
			rest = append(rest, c)
		}
	}
	return candidates
}
