package process

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"awf/internal/domain"
)

const (
	stderrTailSize = 8 << 10
	// farewell is the longest that Stop lets a child react to the end of its input alone.
	farewell = 200 * time.Millisecond
)

// Spec describes a long-lived child.
type Spec struct {
	// Argv starts with a path, or a name on awf's PATH.
	Argv []string
	Dir  string
	// Env holds NAME=value entries laid over awf's own environment.
	Env []string
	// Stderr, if set, gets all of the child's standard error.
	Stderr io.Writer
}

// Child is a long-lived process, such as an agent. When it exits, the rest of its group is ended too.
type Child struct {
	Stdin io.WriteCloser
	// Stdout gives all that the child wrote, and then io.EOF, whoever else holds the pipe.
	// It is released by reading to the end, or by Close.
	Stdout io.ReadCloser

	pid    int
	status syscall.WaitStatus
	// done is closed when the child has exited, and gone when its group has.
	done, gone chan struct{}
	stopping   sync.Mutex
	stderr     tail
}

// Start starts a child. A missing program is NotInstalled.
func (s *Supervisor) Start(spec Spec) (*Child, error) {
	if len(spec.Argv) == 0 {
		return nil, domain.Errorf(domain.BadUsage, "the command is empty")
	}
	childIn, stdin, inErr := pipe()
	stdout, childOut, outErr := pipe()
	stderr, childErr, errErr := pipe()
	defer closeAll(childIn, childOut, childErr)
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, systemFault(err)
	}
	pid, err := s.spawn(invocation{argv: spec.Argv}, spec.Dir, spec.Env, [4]uintptr{uintptr(childIn), uintptr(childOut), uintptr(childErr), closedDescriptor})
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	output, errorOutput := &outlet{file: pollable(stdout)}, &outlet{file: pollable(stderr)}
	child := &Child{Stdin: pollable(stdin), Stdout: output, pid: pid, done: make(chan struct{}), gone: make(chan struct{})}
	child.stderr.copy = spec.Stderr
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(&child.stderr, errorOutput) })
	go func() {
		child.status = reap(pid)
		_ = child.Stdin.Close()
		output.end()
		errorOutput.end()
		copying.Wait()
		close(child.done)
		child.endGroup(time.Second)
		s.watcher.release(pid)
		close(child.gone)
	}()
	return child, nil
}

// Pid returns the id of the process and of its group.
func (c *Child) Pid() int { return c.pid }

// Done is closed when the child has exited and StderrTail is complete.
func (c *Child) Done() <-chan struct{} { return c.done }

// ExitStatus returns text such as "exit status 3" or "signal: killed", or "" before Done.
func (c *Child) ExitStatus() string {
	select {
	case <-c.done:
	default:
		return ""
	}
	if c.status.Signaled() {
		return "signal: " + c.status.Signal().String()
	}
	return fmt.Sprintf("exit status %d", c.status.ExitStatus())
}

// StderrTail returns the last 8 KiB of the child's standard error.
func (c *Child) StderrTail() string {
	c.stderr.mu.Lock()
	defer c.stderr.mu.Unlock()
	return string(c.stderr.text)
}

// Interrupt sends SIGTERM to the group of a child that still runs, and does not wait.
func (c *Child) Interrupt() {
	if c.ExitStatus() == "" {
		_ = syscall.Kill(-c.pid, syscall.SIGTERM)
	}
}

// Stop closes Stdin, sends SIGTERM to the group, and SIGKILL once grace is over. It returns when the group is gone.
func (c *Child) Stop(grace time.Duration) {
	_ = c.Stdin.Close()
	pause := min(grace/2, farewell)
	select {
	case <-c.done:
	case <-time.After(pause):
		c.endGroup(grace - pause)
	}
	<-c.gone
}

// endGroup lets one caller at a time end the group, so that the child's exit does not cut short the grace of Stop.
func (c *Child) endGroup(grace time.Duration) {
	c.stopping.Lock()
	defer c.stopping.Unlock()
	terminate(c.pid, grace)
}
