package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/text/display"
)

const (
	fileMode    = 0o600
	dirMode     = 0o700
	fileEnding  = ".jsonl"
	shardLength = 2
	maxIDLength = 36
)

// shardedDir is a directory with one file for each id. Each file is in a shard: a subdirectory named by the start of
// its id, which keeps a prefix quick to look up.
type shardedDir struct {
	dir string
	// noun is "run" or "thread", for error messages.
	noun string
}

// validID accepts UUIDs, and nothing that could lead out of a directory.
func validID(id string) bool {
	const allowed = "0123456789abcdefghijklmnopqrstuvwxyz-"
	return len(id) >= shardLength && len(id) <= maxIDLength && strings.Trim(id, allowed) == ""
}

// path returns the name of the file of a valid id, or of something beside it.
func (s shardedDir) path(id, ending string) string {
	return filepath.Join(s.dir, id[:shardLength], id+ending)
}

func (s shardedDir) notFound(id string) error {
	return domain.Errorf(domain.NotFound, "there is no %s %q", s.noun, display.Head(id, 2*maxIDLength))
}

func (s shardedDir) open(id string, flags int) (*os.File, error) {
	if !validID(id) {
		return nil, s.notFound(id)
	}
	file, err := os.OpenFile(s.path(id, fileEnding), flags, fileMode)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.notFound(id)
	}
	return file, systemFault("open the "+s.noun, err)
}

// create opens an id's file for appending, and makes it and its directories as needed.
func (s shardedDir) create(id string, flags int, unsynced *syncSet) (*os.File, error) {
	if !validID(id) {
		return nil, domain.Errorf(domain.BadUsage, "%q cannot be the id of a %s", display.Head(id, 2*maxIDLength), s.noun)
	}
	path := s.path(id, fileEnding)
	flags |= os.O_RDWR | os.O_APPEND | os.O_CREATE
	file, err := os.OpenFile(path, flags, fileMode)
	if errors.Is(err, fs.ErrNotExist) {
		err = makeDir(filepath.Dir(path), unsynced)
		if err == nil {
			file, err = os.OpenFile(path, flags, fileMode)
		}
	}
	return file, systemFault("store the "+s.noun, err)
}

// ids lists the ids that start with prefix. Beside an error it returns those that it could list.
func (s shardedDir) ids(prefix string) ([]string, error) {
	shards := []string{prefix[:min(len(prefix), shardLength)]}
	var err error
	if len(prefix) < shardLength {
		shards, err = dirNames(s.dir)
	}
	var ids []string
	for _, shard := range shards {
		found, shardErr := s.idsIn(shard)
		err = errors.Join(err, shardErr)
		ids = append(ids, slices.DeleteFunc(found, func(id string) bool { return !strings.HasPrefix(id, prefix) })...)
	}
	return ids, systemFault("list the "+s.noun+"s", err)
}

// idsIn lists the ids in one subdirectory. A name that cannot be a shard's has none.
func (s shardedDir) idsIn(shard string) ([]string, error) {
	if len(shard) != shardLength || !validID(shard) {
		return nil, nil
	}
	files, err := dirNames(filepath.Join(s.dir, shard))
	var ids []string
	for _, name := range files {
		if id, ok := strings.CutSuffix(name, fileEnding); ok && validID(id) {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// dirNames lists a directory, which is empty if it is missing.
func dirNames(dir string) ([]string, error) {
	file, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}
