package gate

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Reader splits a stream into frames. Between frames it holds only a small buffer.
type Reader struct{ in *bufio.Reader }

// NewReader reads frames from in.
func NewReader(in io.Reader) *Reader { return &Reader{bufio.NewReaderSize(in, readBuffer)} }

// Next returns the next line that is not blank, trimmed, and valid until the next call.
// A line past MaxFrame is skipped with a *BadFrame, after which reading may go on.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		if line = bytes.TrimSpace(line); len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (r *Reader) line() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	line = bytes.Clone(line)
	size := len(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		var part []byte
		part, err = r.in.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		if size += len(part); size < MaxFrame {
			line = append(line, part...)
		}
	}
	if size < MaxFrame {
		return line, err
	}
	bad := badFrame(CodeInvalidRequest, "is past the limit of 10 MiB", line, size)
	bad.Oversized = true
	return nil, bad
}
