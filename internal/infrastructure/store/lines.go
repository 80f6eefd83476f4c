package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"

	"awf/internal/domain"
)

// formatVersion stands in the first record of every file.
const formatVersion = 1

const peekSize = 4 << 10

func newEncoder(buffer *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	return encoder
}

// empty resets a buffer, and lets go of the memory that a large record has taken.
func empty(buffer *bytes.Buffer) {
	if buffer.Reset(); buffer.Cap() > 4*maxBuffered {
		*buffer = bytes.Buffer{}
	}
}

func damaged(file *os.File, line int, cause error) error {
	return domain.Errorf(domain.SystemFault, "%s:%d: the record is damaged: %v", file.Name(), line, cause)
}

// checkVersion reads a file's first line.
func checkVersion(file *os.File, line []byte) error {
	if bytes.HasPrefix(line, []byte(`{"format":1,`)) {
		return nil
	}
	var header struct{ Format int }
	switch err := json.Unmarshal(line, &header); {
	case err != nil:
		return damaged(file, 1, err)
	case header.Format > formatVersion:
		return domain.Errorf(domain.SystemFault, "%s has format %d, and this awf reads up to %d: upgrade awf to open it",
			file.Name(), header.Format, formatVersion)
	case header.Format < 1:
		return damaged(file, 1, errors.New("it has no format version"))
	}
	return nil
}

// readAt reads up to length bytes. The file may have become shorter, if a writer has cut off a torn line.
func readAt(file *os.File, offset, length int64) ([]byte, error) {
	data := make([]byte, max(length, 0))
	n, err := file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

func sizeOf(file *os.File) (int64, error) { return file.Seek(0, io.SeekEnd) }

// readLines returns the whole lines from offset on, and where they end. A torn last line is left out.
func readLines(file *os.File, offset int64) (lines [][]byte, end int64, err error) {
	size, err := sizeOf(file)
	if err != nil {
		return nil, offset, err
	}
	data, err := readAt(file, offset, size-offset)
	data = wholeLines(data)
	lines = slices.Collect(bytes.Lines(data))
	if err == nil && offset == 0 && len(lines) > 0 {
		err = checkVersion(file, lines[0])
	}
	return lines, offset + int64(len(data)), err
}

// ends is a file's first and last whole lines, which are nil if it has none.
type ends struct {
	first, last []byte
	// end is where the last one ends.
	end int64
}

func readEnds(file *os.File) (ends, error) {
	tail, offset, err := readTail(file)
	if err != nil || len(tail) == 0 {
		return ends{}, err
	}
	e := ends{last: lastLine(tail), end: offset + int64(len(tail))}
	if offset == 0 {
		e.first = firstLine(tail)
	} else if e.first, err = readFirstLine(file, e.end); err != nil {
		return ends{}, err
	}
	return e, checkVersion(file, e.first)
}

// readTail reads back until it has the last whole line, and returns where it began. A torn last line is left out.
func readTail(file *os.File) (tail []byte, offset int64, err error) {
	size, err := sizeOf(file)
	if err != nil {
		return nil, 0, err
	}
	for length := int64(peekSize); ; length *= 4 {
		offset = max(size-length, 0)
		tail, err = readAt(file, offset, size-offset)
		tail = wholeLines(tail)
		if err != nil || offset == 0 || len(lastLine(tail)) < len(tail) {
			return tail, offset, err
		}
	}
}

func readFirstLine(file *os.File, end int64) ([]byte, error) {
	for length := int64(peekSize); ; length *= 4 {
		head, err := readAt(file, 0, min(length, end))
		if line := firstLine(head); err != nil || len(line) > 0 || length >= end {
			return line, err
		}
	}
}

func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

func firstLine(data []byte) []byte { return data[:bytes.IndexByte(data, '\n')+1] }

func lastLine(lines []byte) []byte {
	earlier := wholeLines(bytes.TrimSuffix(lines, []byte("\n")))
	return lines[len(earlier):]
}

// cutTorn removes what follows the last whole line. The caller holds the file.
func cutTorn(file *os.File, end int64) error {
	size, err := sizeOf(file)
	if err == nil && size > end {
		err = file.Truncate(end)
	}
	return err
}
