package process

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// loadAssignments is shell text that runs what descriptor 3 holds.
const loadAssignments = ". /dev/fd/3"

// hasTerminal reports whether awf has a controlling terminal.
var hasTerminal = sync.OnceValue(func() bool {
	fd, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	closeAll(fd)
	return err == nil
})

// isolation gives a child its own group. Under a terminal it gets a session too, so that opening /dev/tty fails
// where a read would stop it for ever; elsewhere the scheduler is spared the cost of one.
// The death signal ends a child that startLine does not hold, if awf dies before the watcher knows of it.
func isolation() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: hasTerminal(), Setpgid: !hasTerminal(), Pdeathsig: syscall.SIGTERM}
}

// pipe returns two blocking descriptors that close on exec, or -1 twice.
func pipe() (read, write int, err error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return -1, -1, err
	}
	return ends[0], ends[1], nil
}

func namelessFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("awf", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "memory"), nil
}

// hiddenInput returns a file from which a child can read text that is never on a disk.
func hiddenInput(text []byte) (*os.File, error) {
	file, err := namelessFile()
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteAt(text, 0); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// exitDescriptor returns a descriptor that becomes readable when the process exits.
func exitDescriptor(pid int) (int, error) { return unix.PidfdOpen(pid, 0) }

// onlyZombies reports whether all members of a group are dead. In a container, nobody may ever reap them.
func onlyZombies(group int) bool {
	entries, err := os.ReadDir("/proc")
	found := false
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if pgid, err := syscall.Getpgid(pid); err != nil || pgid != group {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if len(stat) > 0 && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z")) {
			return false
		}
		found = true
	}
	if found {
		_ = syscall.Kill(-group, syscall.SIGKILL) // The scan misses a process that was forked during it.
	}
	return err == nil && found
}
