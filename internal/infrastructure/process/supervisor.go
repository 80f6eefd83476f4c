// Package process starts steps and agents, each in a process group of its own, and sees that none outlives awf.
package process

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"awf/internal/domain"
)

const (
	// maxSteps bounds the step processes that run at once.
	maxSteps = 256
	// cancelGrace is how long a cancelled step may take to obey SIGTERM.
	cancelGrace = 5 * time.Second
)

// Supervisor owns awf's child processes. It implements ports.Shell.
type Supervisor struct {
	shell       func() string
	environment func() []string
	watcher     *watcher
	steps       chan struct{}
	grace       time.Duration
}

// NewSupervisor does no I/O. The environment is read once, for the first child.
func NewSupervisor() *Supervisor {
	return &Supervisor{
		shell:       sync.OnceValue(chooseShell),
		environment: sync.OnceValue(os.Environ),
		watcher:     newWatcher(filepath.Join(memoryDir, "awf-"+rand.Text())),
		steps:       make(chan struct{}, maxSteps),
		grace:       cancelGrace,
	}
}

// ShellPath returns the shell that runs commands.
func (s *Supervisor) ShellPath() string { return s.shell() }

// Close ends the children that still run, and refuses new ones. What finished steps left in the background stays.
func (s *Supervisor) Close() { s.watcher.close() }

func chooseShell() string {
	if shell := os.Getenv("SHELL"); filepath.IsAbs(shell) && domain.IsPOSIXShell(shell) {
		if _, err := exec.LookPath(shell); err == nil {
			return shell
		}
	}
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "/bin/sh"
}

// reap waits for a child to exit.
func reap(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}

// terminate asks a process group to end, kills it after grace, and returns when it is gone.
func terminate(group int, grace time.Duration) {
	if syscall.Kill(-group, syscall.SIGTERM) != nil {
		return
	}
	_ = syscall.Kill(-group, syscall.SIGCONT) // A stopped process cannot obey.
	if !awaitGroup(group, grace) {
		_ = syscall.Kill(-group, syscall.SIGKILL)
		awaitGroup(group, time.Second)
	}
}

// awaitGroup reports whether a group ended in time. Its members are not our children, so they can only be polled.
func awaitGroup(group int, limit time.Duration) bool {
	for start := time.Now(); time.Since(start) < limit; {
		time.Sleep(min(200*time.Microsecond+time.Since(start)/8, 4*time.Millisecond))
		if syscall.Kill(-group, 0) != nil || onlyZombies(group) {
			return true
		}
	}
	return false
}

func systemFault(err error) error {
	return domain.Errorf(domain.SystemFault, "cannot start a process: %v", err)
}

func closeAll(descriptors ...int) {
	for _, fd := range descriptors {
		if fd >= 0 {
			_ = syscall.Close(fd)
		}
	}
}
