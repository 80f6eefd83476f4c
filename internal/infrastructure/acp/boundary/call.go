package boundary

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/lenient"
)

// Call is what an agent has said of a tool call. Input, Content and Locations are JSON.
type Call struct {
	Name, Kind                string
	Input, Content, Locations string
}

// pathKeys are the keys of a tool's input that hold paths, beside those that end in "path" or "paths".
var pathKeys = []string{
	"file", "files", "filename", "targetfile", "dir", "directory", "targetdirectory", "uri", "grantroot",
	"source", "src", "destination", "dest", "target", "from", "to", "moveto", "glob", "include",
	"globs", "globpattern", "filepattern",
}

// patchKeys are the keys that may hold a patch. The input as a whole has the empty key.
var patchKeys = []string{"", "patch", "patchtext", "input", "command"}

var patchHeader = regexp.MustCompile(`(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$`)

// paths returns every path that the call names, as it is written.
func (c Call) paths() []string {
	var paths []string
	for _, part := range []string{c.Locations, c.Content, c.Input} {
		paths = appendPaths(paths, "", lenient.Decode[domain.Value]([]byte(part)))
	}
	pattern := lenient.Decode[string](c.inputMembers()["pattern"])
	mayMatchFiles := c.Kind == "search" && !strings.EqualFold(c.Name, "grep")
	if strings.EqualFold(c.Name, "glob") || mayMatchFiles && looksLikePath(pattern) {
		paths = append(paths, pattern)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// looksLikePath tells a pattern that may lead out of a directory from text to search for, such as /api/users.
func looksLikePath(pattern string) bool {
	if first, rest, _ := strings.Cut(pattern, "/"); first != "" || rest == "" {
		return first == "~" || first == "$HOME" || first == "${HOME}" || strings.Contains(pattern, "../")
	}
	top, _, _ := strings.Cut(strings.TrimLeft(pattern, "/"), "/")
	matches, _ := filepath.Glob("/" + top) // A faulty pattern matches nothing.
	return top != "" && len(matches) > 0 || strings.HasPrefix(top, "{") || strings.Contains(pattern, "../")
}

// appendPaths adds the paths in a value, at any depth. key is in lower case, and has no underscores.
func appendPaths(paths []string, key string, value domain.Value) []string {
	switch value := value.(type) {
	case []domain.Value:
		for _, item := range value {
			paths = appendPaths(paths, key, item)
		}
	case map[string]domain.Value:
		for name, member := range value {
			if _, isObject := member.(map[string]domain.Value); isObject && key == "changes" { // Codex maps each path to its change.
				paths = append(paths, name)
			}
			paths = appendPaths(paths, strings.ToLower(strings.ReplaceAll(name, "_", "")), member)
		}
	case string:
		if strings.HasSuffix(key, "path") || strings.HasSuffix(key, "paths") || slices.Contains(pathKeys, key) {
			paths = append(paths, value)
		} else if slices.Contains(patchKeys, key) {
			for _, header := range patchHeader.FindAllStringSubmatch(value, -1) {
				paths = append(paths, strings.TrimSpace(header[1]))
			}
		}
	}
	return paths
}

// inputMembers returns the members of the call's input. The model chooses their names,
// and in a struct a key in another letter case could take the place of the one that the tool reads.
func (c Call) inputMembers() map[string]json.RawMessage {
	return lenient.Decode[map[string]json.RawMessage]([]byte(c.Input))
}

// HasDiff reports whether the call shows a change to a file, whatever its kind.
func (c Call) HasDiff() bool {
	type item struct{ Type string }
	return slices.Contains(lenient.Decode[[]item]([]byte(c.Content)), item{Type: "diff"})
}

// hasCommand reports whether the call is a shell command, which some agents announce as a read.
func (c Call) hasCommand() bool {
	input := c.inputMembers()
	return input["command"] != nil || input["cmd"] != nil
}

// runsShell reports whether the call's command may do more than its kind and its paths say.
// A patch does not, and neither does one word, with which some file tools name their operation.
func (c Call) runsShell() bool {
	input := c.inputMembers()
	for _, key := range []string{"command", "cmd"} {
		var words []string
		for _, word := range lenient.Decode[lenient.List[string]](input[key]) {
			words = append(words, strings.TrimSpace(word))
		}
		text := strings.TrimPrefix(strings.Join(words, " "), "apply_patch ")
		isPatch := strings.HasPrefix(text, "*** Begin Patch") && strings.HasSuffix(text, "*** End Patch")
		if !isPatch && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") != "" {
			return true
		}
	}
	return false
}
