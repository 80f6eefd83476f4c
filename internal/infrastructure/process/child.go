package process

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"awf/internal/domain"
)

const (
	stderrTailSize = 8 << 10
	// closeTimeout is the longest that Stop lets a child react to the end of its input alone.
	closeTimeout = 200 * time.Millisecond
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

// Child is a long-lived process, such as an agent. When it exits, all that it started is ended too.
type Child struct {
	Stdin io.WriteCloser
	// Stdout gives all that the child wrote, and then io.EOF, whoever else holds the pipe.
	// It is released by reading to the end, or by Close.
	Stdout io.ReadCloser

	process *runningProcess
	// done is closed when the child has exited, and gone when all that it started has.
	done, gone chan struct{}
	stderr     tailBuffer
}

// Start starts a child. A missing program is NotInstalled.
func (s *Supervisor) Start(spec Spec) (*Child, error) {
	if len(spec.Argv) == 0 {
		return nil, domain.Errorf(domain.BadUsage, "the command is empty")
	}
	childStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, systemFault(err)
	}
	defer childStdin.Close()
	process, err := s.start(invocation{argv: spec.Argv}, spec.Dir, spec.Env, childStdin)
	if err != nil {
		closeAll(stdin)
		return nil, err
	}
	output, errorOutput := &outputPipe{file: process.stdout}, &outputPipe{file: process.stderr}
	child := &Child{
		Stdin: stdin, Stdout: &childOutput{pipe: output}, process: process,
		done: make(chan struct{}), gone: make(chan struct{}), stderr: tailBuffer{copy: spec.Stderr},
	}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(&child.stderr, errorOutput) })
	go func() {
		_ = process.cmd.Wait() // ProcessState has the outcome.
		output.endAfter(0)
		errorOutput.endAfter(0)
		copying.Wait()
		closeAll(stdin, process.stderr)
		close(child.done)
		process.tree.end(terminate, exitGrace)
		s.stopWatching(process.tree)
		close(child.gone)
	}()
	return child, nil
}

// Pid returns the id of the process and of its session.
func (c *Child) Pid() int { return c.process.tree.leader }

// Done is closed when the child has exited and StderrTail is complete.
func (c *Child) Done() <-chan struct{} { return c.done }

// ExitStatus returns text such as "exit status 3" or "signal: killed", or "" before Done.
func (c *Child) ExitStatus() string {
	select {
	case <-c.done:
		return c.process.cmd.ProcessState.String()
	default:
		return ""
	}
}

// StderrTail returns the last 8 KiB of the child's standard error.
func (c *Child) StderrTail() string {
	c.stderr.mu.Lock()
	defer c.stderr.mu.Unlock()
	return string(c.stderr.text)
}

// HasDescendantSince reports whether a process still runs that the child, or a descendant, started after a moment.
func (c *Child) HasDescendantSince(moment time.Time) bool {
	return slices.ContainsFunc(newProcessFinder(c.process.tree).find(), func(p processInfo) bool {
		return p.pid != c.Pid() && p.started.After(moment)
	})
}

// Interrupt sends SIGTERM to the process group of a child that still runs, and does not wait.
func (c *Child) Interrupt() {
	if c.ExitStatus() == "" {
		_ = syscall.Kill(-c.Pid(), syscall.SIGTERM)
	}
}

// Stop closes Stdin, then signals the child and all that it started, and kills them once grace is over.
// It returns when they are gone.
func (c *Child) Stop(grace time.Duration) {
	_ = c.Stdin.Close()
	pause := min(grace/2, closeTimeout)
	select {
	case <-c.done:
	case <-time.After(pause):
		c.process.tree.end(terminate, grace-pause)
	}
	<-c.gone
}

// childOutput closes a child's pipe when it has been read to its end.
type childOutput struct {
	pipe  *outputPipe
	ended bool
}

func (o *childOutput) Read(buffer []byte) (int, error) {
	if o.ended {
		return 0, io.EOF
	}
	n, err := o.pipe.Read(buffer)
	if errors.Is(err, io.EOF) {
		o.ended = true
		closeAll(o.pipe.file)
	}
	return n, err
}

func (o *childOutput) Close() error {
	closeAll(o.pipe.file) // It may be closed already, at its end.
	return nil
}

// tailBuffer keeps the end of what is written to it, and passes all on to copy.
type tailBuffer struct {
	copy io.Writer
	mu   sync.Mutex
	text []byte
}

func (t *tailBuffer) Write(data []byte) (int, error) {
	if t.copy != nil {
		_, _ = t.copy.Write(data) // A broken log must not stall the child.
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-stderrTailSize, 0):]
	return len(data), nil
}
