package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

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

// shelf is a directory with one file for each id. Subdirectories named by the ids' starts keep a prefix quick to look up.
type shelf struct {
	dir string
	// noun says what a file holds.
	noun string
}

// validID admits UUIDs, and nothing that could lead out of a directory.
func validID(id string) bool {
	const allowed = "0123456789abcdefghijklmnopqrstuvwxyz-"
	return len(id) >= shardLength && len(id) <= maxIDLength && strings.Trim(id, allowed) == ""
}

// path returns the name of the file of a valid id, or of something beside it.
func (s shelf) path(id, ending string) string {
	return s.dir + "/" + id[:shardLength] + "/" + id + ending
}

func (s shelf) notFound(id string) error {
	return domain.Errorf(domain.NotFound, "there is no %s %q", s.noun, display.Head(id, 2*maxIDLength))
}

func (s shelf) open(id string, flags int) (*os.File, error) {
	if !validID(id) {
		return nil, s.notFound(id)
	}
	file, err := openFile(s.path(id, fileEnding), flags)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.notFound(id)
	}
	return file, fault("open the "+s.noun, err)
}

// create opens an id's file for appending, and makes it and its directories as needed.
func (s shelf) create(id string, flags int, unsynced *syncSet) (*os.File, error) {
	if !validID(id) {
		return nil, domain.Errorf(domain.BadUsage, "%q cannot be the id of a %s", display.Head(id, 2*maxIDLength), s.noun)
	}
	path := s.path(id, fileEnding)
	flags |= os.O_RDWR | os.O_APPEND | os.O_CREATE
	file, err := openFile(path, flags)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeDir(filepath.Dir(path), unsynced); err == nil {
			file, err = openFile(path, flags)
		}
	}
	return file, fault("store the "+s.noun, err)
}

// ids lists the ids that start with prefix.
func (s shelf) ids(prefix string) ([]string, error) {
	shards := []string{prefix[:min(len(prefix), shardLength)]}
	var err error
	if len(prefix) < shardLength {
		shards, err = names(s.dir)
	}
	var ids []string
	for _, shard := range shards {
		if len(shard) != shardLength || !validID(shard) {
			continue
		}
		files, shardErr := names(s.dir + "/" + shard)
		err = errors.Join(err, shardErr)
		for _, name := range files {
			if id, ok := strings.CutSuffix(name, fileEnding); ok && strings.HasPrefix(id, prefix) && validID(id) {
				ids = append(ids, id)
			}
		}
	}
	return ids, fault("list the "+s.noun+"s", err)
}

// names lists a directory, which is empty if it is missing.
func names(dir string) ([]string, error) {
	file, err := openFile(dir, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

// openFile is os.OpenFile without the five system calls that try to make a regular file pollable.
func openFile(path string, flags int) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, fileMode)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
