package process

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Suspend stops the processes of every running step and agent, calls wait, and continues them when it returns.
// No process starts meanwhile, and no limit of WithTimeout runs out.
func (s *Supervisor) Suspend(wait func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := time.Now()
	stopped := freeze(newProcessFinder(s.running()...))
	wait()
	thaw(stopped)
	s.suspended += time.Since(start)
}

// activeTime reads a clock that stands still while awf is suspended.
func (s *Supervisor) activeTime() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Add(-s.suspended)
}

// HasTerminalWithoutShell reports whether awf has a terminal but no shell in which to type fg, as under
// ssh -t HOST awf or docker run -it. The system ignores Ctrl-Z there for other programs too.
func HasTerminalWithoutShell() bool {
	if session, err := unix.Getsid(0); err != nil || session != syscall.Getpgrp() {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = terminal.Close()
	return true
}
