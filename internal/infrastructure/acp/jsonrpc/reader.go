package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MaxFrame is the longest line that the ACP SDK reads, in bytes, with its newline.
const MaxFrame = 10 << 20

const readBuffer = 16 << 10

// Reader splits a stream into frames. Between frames it holds only a small buffer.
type Reader struct{ in *bufio.Reader }

// NewReader reads frames from in.
func NewReader(in io.Reader) *Reader { return &Reader{bufio.NewReaderSize(in, readBuffer)} }

// Next returns the next line that is not blank, trimmed, and valid until the next call.
// A line past MaxFrame is skipped with a *BadFrame, after which reading may go on.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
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
		size += len(part)
		if size < MaxFrame {
			line = append(line, part...)
		}
	}
	if size < MaxFrame {
		return line, err
	}
	bad := NewBadFrame(CodeInvalidRequest, "is past the limit of 10 MiB", line)
	bad.Size = size
	bad.Oversized = true
	return nil, bad
}
