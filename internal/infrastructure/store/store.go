// Package store keeps runs and editor threads in append-only files. docs/reference/journal.md describes them.
package store

import (
	"errors"
	"os"
	"path/filepath"

	"awf/internal/domain"
	"awf/internal/ports"
)

// Store is a storage directory. Any number of processes may use one at once.
type Store struct {
	dir     string
	journal *journal
	threads *threads
}

// New touches no file. The directory is made by the first write.
func New(dir string) *Store {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	j := &journal{shardedDir: shardedDir{dir: filepath.Join(dir, "runs"), noun: "run"}, flusher: &flusher{}}
	t := &threads{shardedDir: shardedDir{dir: filepath.Join(dir, "threads"), noun: "thread"}, flusher: j.flusher}
	j.index, t.index = index{j.shardedDir, j.describe}, index{t.shardedDir, t.describe}
	return &Store{dir: dir, journal: j, threads: t}
}

// Journal returns the runs.
func (s *Store) Journal() ports.Journal { return s.journal }

// Threads returns the editor sessions.
func (s *Store) Threads() ports.Threads { return s.threads }

// Dirs returns the folders that decide what a resume or a thread runs, and which agents are trusted.
func (s *Store) Dirs() []string {
	return []string{s.journal.dir, s.threads.dir, filepath.Join(s.dir, trustDir), filepath.Join(s.dir, "templates")}
}

// Close makes the latest records durable without the usual delay. The store stays usable.
func (s *Store) Close() error { return s.journal.flusher.finish() }

// Check reports whether a file can be written, locked and synced where runs are kept, or would be. It leaves nothing behind.
func (s *Store) Check() error {
	file, err := os.CreateTemp(nearestExisting(s.journal.dir), ".awf-check-")
	if err == nil {
		_, err = file.WriteString("check\n")
		err = errors.Join(err, lockAsWriter(file), file.Sync(), os.Remove(file.Name()), unlockAndClose(file))
	}
	if err != nil {
		return domain.Errorf(domain.SystemFault, "cannot store runs in %s: %v", s.dir, err)
	}
	return nil
}

func nearestExisting(dir string) string {
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) && dir != filepath.Dir(dir) {
		return nearestExisting(filepath.Dir(dir))
	}
	return dir
}

// systemFault turns an error of the operating system, which names its file, into a SystemFault.
// It returns nil and classified errors unchanged.
func systemFault(action string, err error) error {
	if _, classified := errors.AsType[*domain.Error](err); err == nil || classified {
		return err
	}
	return domain.Errorf(domain.SystemFault, "cannot %s: %v", action, err)
}

func isKind(err error, kind domain.ErrorKind) bool { return err != nil && domain.KindOf(err) == kind }
