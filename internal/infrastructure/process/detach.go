package process

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"awf/internal/domain"
)

// detachArgument, as the first argument, makes awf's program start itself again with the other arguments, and exit.
const detachArgument = "__detach"

// noMark is the limit on file locks of a process that belongs to no tree.
const noMark = ^uint64(0)

// init is the middle process of a detach. Once it has exited, the detached awf shares no parent, session or mark
// with its starter, and so nothing that ends the starter's tree finds it.
func init() {
	if len(os.Args) < 2 || os.Args[1] != detachArgument {
		return
	}
	setMark(os.Getpid(), noMark)
	// A descriptor of the starter's shell would keep a pipe open, or a lock held, for as long as the run lasts.
	descriptors, _ := os.ReadDir("/dev/fd")
	for _, entry := range descriptors {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	if ownProgram(os.Args[2:], os.Stdin, os.Stdout).Start() != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// ownProgram prepares this program to lead a new session.
func ownProgram(args []string, stdin, stdout *os.File) *exec.Cmd {
	program, err := os.Executable()
	return &exec.Cmd{
		Path: program, Err: err, Args: append([]string{os.Args[0]}, args...),
		Stdin: stdin, Stdout: stdout, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

// Detacher implements ports.Detacher.
type Detacher struct {
	// Args make awf read a request from its standard input.
	Args []string
}

// Detach implements ports.Detacher.
func (d Detacher) Detach(request []byte) ([]byte, error) {
	childStdin, requests, stdinErr := os.Pipe()
	replies, childStdout, stdoutErr := os.Pipe()
	defer closeAll(requests, replies)
	err := errors.Join(stdinErr, stdoutErr)
	if err == nil {
		err = ownProgram(append([]string{detachArgument}, d.Args...), childStdin, childStdout).Run()
	}
	closeAll(childStdin, childStdout)
	if err != nil {
		return nil, systemFault(err)
	}
	_, writeErr := requests.Write(request)
	closeAll(requests)
	reply, err := bufio.NewReader(replies).ReadBytes('\n')
	if writeErr != nil || err != nil {
		return nil, domain.Errorf(domain.SystemFault, "the detached awf ended before it reported on the run; awf history shows whether it began")
	}
	return bytes.TrimSpace(reply), nil
}
