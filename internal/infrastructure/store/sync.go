package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// syncInterval is how long a record may wait to be written, and then synced.
const syncInterval = 40 * time.Millisecond

// syncSet holds the files and directories whose changes are not durable yet.
type syncSet struct {
	mu    sync.Mutex
	paths map[string]bool
}

func (s *syncSet) add(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paths == nil {
		s.paths = map[string]bool{}
	}
	s.paths[path] = true
}

func (s *syncSet) take() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	paths := s.paths
	s.paths = nil
	return paths
}

// sync empties the set. The syncs run side by side, so that the file system can serve them with one commit.
func (s *syncSet) sync() error {
	var group errgroup.Group
	group.SetLimit(8)
	for path := range s.take() {
		group.Go(func() error { return syncPath(path) })
	}
	return group.Wait()
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err == nil {
		err = file.Sync()
		_ = file.Close()
	}
	// A step may remove its own log, and some file systems cannot sync a directory.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// makeDir is os.MkdirAll that adds to unsynced each directory that gains an entry.
func makeDir(dir string, unsynced *syncSet) error {
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, dirMode)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		err = makeDir(parent, unsynced)
		if err == nil {
			err = os.Mkdir(dir, dirMode)
		}
	}
	if err == nil {
		unsynced.add(parent)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
