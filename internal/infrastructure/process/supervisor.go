// Package process starts steps and agents, each in a session of its own, and ends them with all that they started,
// even after awf itself was killed.
package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"awf/internal/domain"
)

const (
	// maxSteps bounds the steps that run at once.
	maxSteps = 256
	// filesPerStep counts a running step's two pipes, its two logs and the handle of its process.
	filesPerStep = 5
	// reservedFiles is left for journals, agents, connections and the one process that is being started.
	reservedFiles = 56
	// cancelGrace is how long a step has between its first signal and SIGKILL.
	cancelGrace = 5 * time.Second
	// exitGrace takes the place of cancelGrace once awf, or the agent that started a process, is exiting.
	exitGrace = time.Second
)

var errClosed = errors.New("awf is shutting down")

// Supervisor owns awf's child processes. It implements ports.Shell.
type Supervisor struct {
	shell       func() string
	environment func() []string
	// tempDirs lists where the watcher's directory may be, the preferred place first.
	tempDirs []string
	// steps holds a token for each running step.
	steps chan struct{}
	grace time.Duration

	// mu guards the fields below. It is held while a process is started, and for as long as awf is suspended.
	mu sync.Mutex
	// watcher is nil until the first process is started.
	watcher *watcher
	closed  bool
	// suspended is how long awf has been suspended in all.
	suspended time.Duration
}

// NewSupervisor touches no file and starts no process. The environment is read once, for the first child.
func NewSupervisor() *Supervisor {
	return &Supervisor{
		shell:       sync.OnceValue(chooseShell),
		environment: sync.OnceValue(os.Environ),
		tempDirs:    []string{"/dev/shm", os.TempDir()},
		steps:       make(chan struct{}, stepLimit()),
		grace:       cancelGrace,
	}
}

// ShellPath returns the shell that runs commands.
func (s *Supervisor) ShellPath() string { return s.shell() }

// Close ends the children that still run, and refuses new ones. What finished steps left in the background stays.
func (s *Supervisor) Close() {
	s.mu.Lock()
	watcher, trees := s.watcher, s.running()
	s.watcher, s.closed = nil, true
	s.mu.Unlock()
	if watcher != nil {
		endAll(trees)
		watcher.close()
	}
}

// running returns the trees of the steps and agents that run. The caller holds mu.
func (s *Supervisor) running() []*tree {
	if s.watcher == nil {
		return nil
	}
	return s.watcher.trees()
}

// ensureWatcher starts the watcher on its first call. The caller holds mu.
func (s *Supervisor) ensureWatcher() (err error) {
	if s.closed {
		return errClosed
	}
	if s.watcher == nil {
		s.watcher, err = startWatcher(s.tempDirs)
	}
	return err
}

// stopWatching stops watching a tree, so that what is left of it may outlive awf.
func (s *Supervisor) stopWatching(t *tree) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watcher != nil {
		s.watcher.remove(t)
	}
}

// chooseShell returns $SHELL, bash or sh. It skips zsh, in which echo, word splitting, globs and $path
// differ from the other POSIX shells.
func chooseShell() string {
	shell := os.Getenv("SHELL")
	if filepath.IsAbs(shell) && domain.IsPOSIXShell(shell) && !strings.HasPrefix(filepath.Base(shell), "zsh") {
		if _, err := exec.LookPath(shell); err == nil {
			return shell
		}
	}
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "/bin/sh"
}

// stepLimit returns how many steps can run at once within the limit on open files.
func stepLimit() int {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil || files.Cur >= reservedFiles+maxSteps*filesPerStep {
		return maxSteps
	}
	return max((int(files.Cur)-reservedFiles)/filesPerStep, 1)
}

func systemFault(err error) error {
	return domain.Errorf(domain.SystemFault, "cannot start a process: %v", err)
}

// closeAll closes files, of which some may be nil.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
