package process

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// loadAssignments is shell text that runs what descriptor 3 holds. The dot command of bash 3.2 reads nothing from a pipe.
const loadAssignments = `eval "$(/bin/cat <&3 || echo false)"`

// hiddenInput returns a file from which a child can read text that is never on a disk.
func hiddenInput(text []byte) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = writer.Write(text) // It fails only if the reader is gone.
		_ = writer.Close()
	}()
	return reader, nil
}

// setMark does nothing, since macOS can neither set nor read the limits of another process.
func setMark(int, uint64) {}

func listProcesses() ([]processInfo, error) {
	const zombie = 5 // SZOMB in <sys/proc.h>.
	entries, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var processes []processInfo
	for _, entry := range entries {
		pid := int(entry.Proc.P_pid)
		session, err := unix.Getsid(pid)
		if err != nil || pid == 0 || session <= 0 || entry.Proc.P_stat == zombie {
			continue
		}
		processes = append(processes, processInfo{
			pid: pid, parent: int(entry.Eproc.Ppid), session: session,
			started:     time.Unix(entry.Proc.P_starttime.Unix()),
			ignoresInt:  hasSignal(entry.Proc.P_sigignore, syscall.SIGINT),
			handlesTerm: hasSignal(entry.Proc.P_sigcatch, syscall.SIGTERM),
		})
	}
	return processes, nil
}
