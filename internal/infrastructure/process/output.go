package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// pipeCapacity is the most that an exited process can have left in a pipe.
const pipeCapacity = 1 << 20

// readSize is the most that is read from a pipe at once.
const readSize = 32 << 10

// outputPipe reads what a process writes. Its descendants may hold the pipe open long after it has exited,
// so the reader can be given a deadline, after which it takes only what is already in the pipe.
type outputPipe struct {
	file *os.File
	// late counts the bytes read after the deadline.
	late int
	// held is set if reading ended while some process still held the pipe.
	held bool
}

func (p *outputPipe) endAfter(wait time.Duration) { _ = p.file.SetReadDeadline(time.Now().Add(wait)) }

func (p *outputPipe) Read(buffer []byte) (int, error) {
	n, err := p.file.Read(buffer)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	n = -1
	if raw, err := p.file.SyscallConn(); err == nil && p.late < pipeCapacity {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) }) // The descriptor does not block.
	}
	if n <= 0 {
		p.held = n < 0
		return 0, io.EOF
	}
	p.late += n
	return n, nil
}

// release closes the pipe. If a background process still holds it, cat takes over and discards the rest,
// so that the process can go on writing after awf has exited, and does not die of SIGPIPE.
func (p *outputPipe) release() {
	defer p.file.Close()
	if !p.held {
		return
	}
	_ = syscall.SetNonblock(int(p.file.Fd()), false) // cat would give up at an empty pipe.
	cat := exec.Command("/bin/sh", "-c", "command -p cat")
	cat.Dir = "/"
	cat.Env = []string{}
	cat.Stdin = p.file
	cat.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cat.Start() == nil {
		go func() { _ = cat.Wait() }()
	}
}

// copyTo passes on all that is read, and holds writing during each write.
func (p *outputPipe) copyTo(writer io.Writer, writing sync.Locker) {
	buffer := make([]byte, readSize)
	for {
		n, err := p.Read(buffer)
		if err != nil {
			return
		}
		writing.Lock()
		_, _ = writer.Write(buffer[:n]) // A writer keeps its own errors; the process must not block on them.
		writing.Unlock()
	}
}
