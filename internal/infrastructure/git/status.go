package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A snapshot leaves out a new file that is larger than maxFileSize. It is refused if the other new files are more than
// maxNewFiles or larger than maxNewBytes together, as when a whole home directory is a working tree.
const (
	maxFileSize = 10 << 20
	maxNewFiles = 50_000
	maxNewBytes = 1 << 30
)

// status is how a working tree differs from HEAD and from its index.
type status struct {
	// head is empty in a repository with no commit.
	head string
	// staged is set if the index differs from HEAD.
	staged                       bool
	modified, deleted, untracked []string
	// leftOut names what is on disk and stays out of the snapshot. The name of a directory ends in a slash.
	leftOut   []string
	oversized []string
}

// fieldsBeforePath counts them for an ordinary and for an unmerged entry of git status --porcelain=v2.
var fieldsBeforePath = map[string]int{"1": 8, "u": 10}

func (r *Repository) readStatus(ctx context.Context, index string) (*status, error) {
	output, err := r.output(ctx, command{index: index, args: []string{
		"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty",
	}})
	if err != nil {
		return nil, err
	}
	found := &status{}
	for _, entry := range splitNUL(output) {
		found.add(entry)
	}
	return found, nil
}

func (s *status) add(entry string) {
	kind, rest, _ := strings.Cut(entry, " ")
	switch kind {
	case "#":
		if head, ok := strings.CutPrefix(rest, "branch.oid "); ok && head != "(initial)" {
			s.head = head
		}
	case "!":
		s.leftOut = append(s.leftOut, rest)
	case "?":
		if strings.HasSuffix(rest, "/") { // Only another repository is listed as a directory.
			s.leftOut = append(s.leftOut, rest)
		} else {
			s.untracked = append(s.untracked, rest)
		}
	case "1", "u":
		fields := strings.SplitN(entry, " ", fieldsBeforePath[kind]+1)
		inIndex, inTree, path := rest[0], rest[1], fields[len(fields)-1]
		s.staged = s.staged || inIndex != '.'
		if kind == "1" && inTree == 'D' {
			s.deleted = append(s.deleted, path)
		} else if inTree != '.' {
			s.modified = append(s.modified, path)
		}
	}
}

func (s *status) isClean() bool {
	return s.head != "" && !s.staged && len(s.modified)+len(s.deleted)+len(s.untracked) == 0
}

// limitUntracked takes the new files that are too large out of untracked, unless anySize is set. It fails if too much remains.
func (s *status) limitUntracked(root string, anySize bool) error {
	var kept []string
	var total, largestSize int64
	var largest string
	for _, path := range s.untracked {
		info, err := os.Lstat(filepath.Join(root, path))
		switch {
		case err != nil: // The file has gone since it was listed.
		case info.Size() > maxFileSize && !anySize:
			s.oversized = append(s.oversized, path)
			s.leftOut = append(s.leftOut, path)
		default:
			kept = append(kept, path)
			total += info.Size()
			if info.Size() >= largestSize {
				largest, largestSize = path, info.Size()
			}
		}
	}
	if len(kept) > maxNewFiles || total > maxNewBytes {
		return fmt.Errorf("%s has %d untracked files of %d MiB, such as %s, and a snapshot takes at most %d files and %d MiB; add them to .gitignore",
			root, len(kept), total>>20, largest, maxNewFiles, maxNewBytes>>20)
	}
	s.untracked = kept
	return nil
}

// pathSet holds files, and directories whose names end in a slash.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	set := pathSet{}
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// covers reports whether the set has the path or a directory above it.
func (s pathSet) covers(path string) bool {
	for end := range len(path) {
		if path[end] == '/' && s[path[:end+1]] {
			return true
		}
	}
	return s[path]
}
