package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

func (l *runLog) CreateLog() (string, io.WriteCloser, error) {
	dir := l.journal.path(l.entry.id, logsEnding)
	if err := makeDir(dir, &l.unsyncedLogs); err != nil {
		return "", nil, systemFault("store the output", err)
	}
	file, err := os.CreateTemp(dir, "*.log")
	if err != nil {
		return "", nil, systemFault("store the output", err)
	}
	l.unsyncedLogs.add(dir)
	return filepath.Base(file.Name()), logFile{file, &l.unsyncedLogs}, nil
}

// logFile is synced in the background while it grows, so that little is left to do when its step ends.
type logFile struct {
	file     *os.File
	unsynced *syncSet
}

func (f logFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.unsynced.add(f.file.Name())
	return n, systemFault("store the output", err)
}

func (f logFile) Close() error { return systemFault("store the output", f.file.Close()) }

// LogPath returns "" for names that the journal cannot have given.
func (j *journal) LogPath(id, log string) string {
	if !validID(id) || !filepath.IsLocal(log) {
		return ""
	}
	return filepath.Join(j.path(id, logsEnding), log)
}

func (j *journal) OpenLog(id, log string) (io.ReadCloser, error) {
	file, err := os.Open(j.LogPath(id, log))
	if errors.Is(err, os.ErrNotExist) {
		return nil, domain.Errorf(domain.NotFound, "the log %q of run %s is gone", log, run.ShortID(id))
	} else if err != nil {
		return nil, systemFault("open the log", err)
	}
	return file, nil
}
