package store

import (
	"io"
	"os"
	"path/filepath"
	"sync"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Scratch returns a journal that drops every event, and the function that removes its log files.
// Those stand in a temporary directory, which is made only if a step's output needs a file.
func Scratch() (ports.Journal, func()) {
	s := &scratch{}
	return s, func() {
		if s.dir != "" {
			_ = os.RemoveAll(s.dir) // What is left is in the system's temporary directory.
		}
	}
}

// scratch keeps no run, so the methods of the journal that read one are never called.
type scratch struct {
	ports.Journal
	mu  sync.Mutex
	dir string
}

func (s *scratch) Create(run.Event) (ports.RunLog, error) { return scratchLog{scratch: s}, nil }

func (s *scratch) LogPath(_, log string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return filepath.Join(s.dir, log)
}

func (s *scratch) OpenLog(id, log string) (io.ReadCloser, error) { return os.Open(s.LogPath(id, log)) }

type scratchLog struct{ scratch *scratch }

func (scratchLog) Append(run.Event) error { return nil }

func (scratchLog) OnCancel(func()) {}

func (scratchLog) Close() error { return nil }

func (l scratchLog) CreateLog() (name string, log io.WriteCloser, err error) {
	s := l.scratch
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		s.dir, err = os.MkdirTemp("", "awf-test-")
		if err != nil {
			return "", nil, err
		}
	}
	file, err := os.CreateTemp(s.dir, "*.log")
	if err != nil {
		return "", nil, err
	}
	return filepath.Base(file.Name()), file, nil
}
