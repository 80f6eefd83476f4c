package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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
	start := time.Now()
	for r.open() {
		select {
		case <-done:
			return
		default:
			r.pump(min(time.Millisecond+time.Since(start)/8, 50*time.Millisecond))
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
	for range pipeCapacity / bufferSize {
		if !r.open() || !r.pump(0) {
			break
		}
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
