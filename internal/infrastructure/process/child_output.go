package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// outlet reads a child's pipe. After end it reads only what is already there.
type outlet struct {
	file *os.File
	// late counts the bytes read after end.
	late int
	eof  bool
}

func (o *outlet) end() { _ = o.file.SetReadDeadline(time.Unix(0, 1)) }

func (o *outlet) Read(buffer []byte) (int, error) {
	if o.eof {
		return 0, io.EOF
	}
	n, err := o.file.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		if raw, err := o.file.SyscallConn(); err == nil && o.late < pipeCapacity {
			_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
		}
		if n > 0 {
			o.late += n
			return n, nil
		}
		n, err = 0, io.EOF
	}
	if errors.Is(err, io.EOF) {
		o.eof = true
		_ = o.file.Close()
	}
	return n, err
}

func (o *outlet) Close() error {
	_ = o.file.Close() // It may be closed already, at its end.
	return nil
}

// tail keeps the end of what is written to it, and passes all on to copy.
type tail struct {
	copy io.Writer
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	if t.copy != nil {
		_, _ = t.copy.Write(data) // A broken log must not stall the child.
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-stderrTailSize, 0):]
	return len(data), nil
}
