package process

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// loadAssignments is shell text that runs what descriptor 3 holds.
const loadAssignments = ". /dev/fd/3"

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

// hiddenInput returns a file from which a child can read text that is never on a disk.
func hiddenInput(text []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("awf", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "memory")
	if _, err := file.WriteAt(text, 0); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// setMark stores a number as a process's soft limit on file locks, which Linux hands down to every descendant and
// does not enforce. Unlike a variable or a descriptor, it survives env -i and all that a daemon does to detach itself.
// Where a sandbox refuses the call, descendants are still found by their session and their parent.
func setMark(pid int, mark uint64) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: unix.RLIM_INFINITY}, nil)
}

func listProcesses() ([]processInfo, error) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc does not show awf's own processes")
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return nil, err
	}
	boot := time.Now().Add(-time.Duration(uptime.Nano()))
	var processes []processInfo
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// Kernel threads, often the most of the list, have session 0. Asking costs far less than reading stat.
		if session, err := unix.Getsid(pid); err != nil || session == 0 {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			return nil, err
		}
		if p, lives := parseStat(pid, string(stat), boot); lives {
			var locks unix.Rlimit
			_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &locks) // Another user's process shows no mark.
			p.mark = locks.Cur
			processes = append(processes, p)
		}
	}
	return processes, nil
}

// parseStat reads /proc/PID/stat. A zombie counts as exited, because in a container nobody may ever reap it.
func parseStat(pid int, stat string, boot time.Time) (p processInfo, lives bool) {
	// These are the numbers that proc_pid_stat(5) gives to the fields.
	const state, parent, session, threads, startTime, ignored, caught = 3, 4, 6, 20, 22, 33, 34
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= caught-state {
		return p, false
	}
	number := func(field int) int {
		value, _ := strconv.Atoi(fields[field-state])
		return value
	}
	p = processInfo{
		pid: pid, parent: number(parent), session: number(session),
		started:     boot.Add(time.Duration(number(startTime)+1) * clockTick),
		ignoresInt:  hasSignal(uint32(number(ignored)), syscall.SIGINT),
		handlesTerm: hasSignal(uint32(number(caught)), syscall.SIGTERM),
	}
	exited := (fields[0] == "Z" || fields[0] == "X") && number(threads) <= 1
	return p, !exited && p.session > 0
}
