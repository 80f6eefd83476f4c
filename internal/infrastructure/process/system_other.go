//go:build !linux

package process

import (
	"errors"
	"os"
	"syscall"
)

// loadAssignments is shell text that runs what descriptor 3 holds. The dot command of bash 3.2 reads nothing from a pipe.
const loadAssignments = `eval "$(/bin/cat <&3 || echo false)"`

// isolation gives a child its own group and no terminal, so that opening /dev/tty fails where a read would stop it for ever.
func isolation() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// pipe returns two blocking descriptors that close on exec, or -1 twice.
func pipe() (read, write int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return -1, -1, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return ends[0], ends[1], nil
}

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "awf-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// hiddenInput returns a file from which a child can read text that is never on a disk.
func hiddenInput(text []byte) (*os.File, error) {
	read, write, err := pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		file := pollable(write)
		_, _ = file.Write(text) // It fails only if the reader is gone.
		_ = file.Close()
	}()
	return os.NewFile(uintptr(read), "pipe"), nil
}

func exitDescriptor(int) (int, error) { return -1, errors.ErrUnsupported }

// onlyZombies is not needed here: init reaps orphans at once.
func onlyZombies(int) bool { return false }
