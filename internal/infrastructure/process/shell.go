package process

import (
	"context"
	"errors"
	"io"
	"os"

	"awf/internal/domain"
)

// Run implements ports.Shell. A command whose ctx ends before it starts counts as ended by a signal.
func (s *Supervisor) Run(ctx context.Context, command domain.Command, stdout, stderr io.Writer) (int, error) {
	select {
	case s.steps <- struct{}{}:
		defer func() { <-s.steps }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return -1, nil
	}
	call, err := s.invoke(command.Script)
	if err != nil {
		return -1, err
	}
	if call.copyDir != "" {
		defer os.RemoveAll(call.copyDir)
	}
	pid, pipes, err := s.startStep(call, command)
	if err != nil {
		return -1, err
	}
	defer s.watcher.release(pid)

	terminated := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		terminate(pid, s.grace)
		close(terminated)
	})
	output := newRelay(pipes, stdout, stderr)
	status := output.untilExit(pid)
	if spare() {
		output.finish(linger)
	} else {
		output.until(terminated)
		output.finish(0)
	}
	return status.ExitStatus(), nil
}

// startStep returns the process, and the pipes of its standard output and standard error.
func (s *Supervisor) startStep(call invocation, command domain.Command) (int, [2]int, error) {
	null, nullErr := nullDevice()
	stdout, childOut, outErr := pipe()
	stderr, childErr, errErr := pipe()
	defer closeAll(childOut, childErr)
	files := [4]uintptr{null.Fd(), uintptr(childOut), uintptr(childErr), closedDescriptor}
	err := errors.Join(nullErr, outErr, errErr)
	if err == nil && call.hidden != nil {
		var hidden *os.File
		if hidden, err = hiddenInput(call.hidden); err == nil {
			defer hidden.Close()
			files[3] = hidden.Fd()
		}
	}
	if err != nil {
		closeAll(stdout, stderr)
		return 0, [2]int{}, systemFault(err)
	}
	pid, err := s.spawn(call, command.Dir, command.Env, files)
	if err != nil {
		closeAll(stdout, stderr)
		return 0, [2]int{}, err
	}
	return pid, [2]int{stdout, stderr}, nil
}
