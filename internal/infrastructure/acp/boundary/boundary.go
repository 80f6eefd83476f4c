// Package boundary decides which of an agent's reads and edits may be allowed without a question:
// those that stay inside its directories, and that change nothing which is later run as a command.
package boundary

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain/run"
)

// Boundary is where one session of an agent may work.
type Boundary struct {
	// Dir is the session's directory, in which relative paths start.
	Dir string
	// ExtraDirs may be read and changed like Dir.
	ExtraDirs []string
	run.PathRules
}

// Objection says why a call that reads or changes files needs a person's approval. It is "" if the call keeps to the boundary.
func (b Boundary) Objection(call Call) string {
	writes := slices.Contains([]string{"edit", "delete", "move"}, call.Kind)
	if !writes && call.Kind != "execute" && call.HasDiff() {
		return "it changes a file"
	}
	if !writes && call.Kind != "read" && call.Kind != "search" {
		return ""
	}
	return b.pathObjection(call, writes)
}

// pathObjection judges the files that a call names.
func (b Boundary) pathObjection(call Call, writes bool) string {
	names := call.paths()
	if len(names) == 0 && (writes || call.hasCommand()) {
		return "it names no file"
	}
	if call.runsShell() {
		return "it runs a command"
	}
	dirs := append([]string{b.Dir}, b.ExtraDirs...)
	var protected protection
	if writes {
		protected = b.protection()
	} else {
		dirs = append(dirs, b.Readable...)
	}
	for _, name := range names {
		written, known := b.absolute(name)
		if !known {
			return "awf cannot tell where " + name + " is"
		}
		// Some agents remove ".." before they open a path, and others leave it to the system, which follows links first.
		cleaned := filepath.Clean(written)
		for _, path := range slices.Compact([]string{resolve(written), resolve(cleaned)}) {
			if !slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && isInside(path, resolve(dir)) }) {
				return path + " is outside the agent's directory"
			}
			if !writes {
				continue
			}
			if reason := protected.reason(cleaned, path); reason != "" {
				return reason
			}
		}
	}
	return ""
}

// absolute returns the path that an agent means by a name, without cleaning it.
func (b Boundary) absolute(name string) (path string, known bool) {
	switch {
	case strings.HasPrefix(name, "file:"):
		address, err := url.Parse(name)
		if err != nil {
			return "", false
		}
		return address.Path, filepath.IsAbs(address.Path)
	case name == "~" || strings.HasPrefix(name, "~/"):
		home, err := os.UserHomeDir()
		return home + name[1:], err == nil
	case strings.HasPrefix(name, "~"), strings.HasPrefix(name, "$HOME"), strings.HasPrefix(name, "${"):
		return "", false
	case filepath.IsAbs(name):
		return name, true
	}
	return b.Dir + "/" + name, filepath.IsAbs(b.Dir)
}

// maxLinks is more links than any system follows in one path.
const maxLinks = 255

// resolve follows the links in an absolute path. Unlike filepath.EvalSymlinks it accepts a file that does not exist yet,
// also as the target of a link.
func resolve(path string) string {
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}

// upwards returns a clean absolute path and all the directories above it.
func upwards(path string) []string {
	paths := []string{path}
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		paths = append(paths, path)
	}
	return paths
}

// isInside reports whether a path is dir or lies below it, also where the file system takes several spellings for one name.
func isInside(path, dir string) bool {
	above := upwards(path)
	if slices.Contains(above, dir) {
		return true
	}
	wanted, err := os.Stat(dir)
	return err == nil && slices.ContainsFunc(above, func(candidate string) bool {
		found, err := os.Stat(candidate)
		return err == nil && os.SameFile(wanted, found)
	})
}
