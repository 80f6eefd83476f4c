package process

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"awf/internal/domain"
)

const (
	bufferSize = 64 << 10
	// pipeCapacity is the most that an exited process can have left in a pipe.
	pipeCapacity = 1 << 20
	// linger is how long a pipe that outlives its shell is still listened to. It lets a filter such as
	// exec > >(tee log) pass on the step's last words.
	linger = 100 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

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

// relay copies a step's two streams and waits for its exit, all on the calling goroutine.
type relay struct {
	// polled holds standard output, standard error and the exit notice. A closed one is -1.
	polled  [3]unix.PollFd
	writers [2]io.Writer
	buffer  *[bufferSize]byte
}

func newRelay(pipes [2]int, stdout, stderr io.Writer) *relay {
	return &relay{
		polled:  [3]unix.PollFd{{Fd: int32(pipes[0]), Events: unix.POLLIN}, {Fd: int32(pipes[1]), Events: unix.POLLIN}, {Fd: -1}},
		writers: [2]io.Writer{stdout, stderr},
		buffer:  buffers.Get().(*[bufferSize]byte),
	}
}

func (r *relay) open() bool { return r.polled[0].Fd >= 0 || r.polled[1].Fd >= 0 }

// pump delivers one read from each stream that is ready within the timeout, and reports whether anything was.
// A negative timeout has no end.
func (r *relay) pump(timeout time.Duration) bool {
	ready, err := unix.Poll(r.polled[:], int(timeout.Milliseconds()))
	for errors.Is(err, syscall.EINTR) {
		ready, err = unix.Poll(r.polled[:], int(timeout.Milliseconds()))
	}
	for i, writer := range r.writers {
		stream := &r.polled[i]
		if ready <= 0 || stream.Revents == 0 {
			continue
		}
		n, err := 0, error(nil)
		if stream.Revents != unix.POLLHUP {
			n, err = syscall.Read(int(stream.Fd), r.buffer[:])
		}
		if n > 0 {
			_, _ = writer.Write(r.buffer[:n]) // A writer keeps its own errors; the step must not block on them.
		} else if !errors.Is(err, syscall.EINTR) {
			closeAll(int(stream.Fd))
			stream.Fd = -1
		}
	}
	return ready > 0
}

// untilExit relays until the process has exited, and reaps it.
func (r *relay) untilExit(pid int) syscall.WaitStatus {
	notice, err := exitDescriptor(pid)
	if err != nil {
		var status syscall.WaitStatus
		exited := make(chan struct{})
		go func() {
			status = reap(pid)
			close(exited)
		}()
		r.until(exited)
		return status
	}
	r.polled[2] = unix.PollFd{Fd: int32(notice), Events: unix.POLLIN}
	for r.open() && r.polled[2].Revents == 0 {
		r.pump(-time.Millisecond)
	}
	r.polled[2].Fd = -1
	closeAll(notice)
	return reap(pid)
}

// until relays until done is closed. The end of both streams is noticed at once, done alone only now and then.
func (r *relay) until(done <-chan struct{}) {
	for start := time.Now(); r.open(); r.pump(min(time.Millisecond+time.Since(start)/8, 50*time.Millisecond)) {
		select {
		case <-done:
			return
		default:
		}
	}
	<-done
}

// finish delivers what the exited shell left, and what arrives within patience. It discards all that comes later,
// so that a background child can go on writing.
func (r *relay) finish(patience time.Duration) {
	for deadline := time.Now().Add(patience); r.open() && time.Until(deadline) > time.Millisecond; {
		r.pump(max(time.Until(deadline), 0))
	}
	for reads := 0; reads < pipeCapacity/bufferSize && r.open() && r.pump(0); {
		reads++
	}
	buffers.Put(r.buffer)
	for _, stream := range r.polled[:2] {
		if stream.Fd >= 0 {
			go discard(pollable(int(stream.Fd)))
		}
	}
}

func discard(file *os.File) {
	_, _ = io.Copy(io.Discard, file)
	_ = file.Close()
}

// pollable wraps one end of a pipe so that waiting on it takes no thread, and can be interrupted.
func pollable(fd int) *os.File {
	_ = syscall.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "pipe")
}
