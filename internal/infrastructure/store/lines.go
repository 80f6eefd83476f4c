package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"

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
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	lines = bytes.SplitAfter(data, []byte("\n"))
	if lines = lines[:len(lines)-1]; err == nil && offset == 0 && len(lines) > 0 {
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
	size, err := sizeOf(file)
	var e ends
	for length := int64(peekSize); err == nil && e.last == nil; length *= 4 {
		offset := max(size-length, 0)
		var data []byte
		data, err = readAt(file, offset, size-offset)
		data = data[:bytes.LastIndexByte(data, '\n')+1]
		if start := bytes.LastIndexByte(data[:max(len(data)-1, 0)], '\n') + 1; start > 0 || offset == 0 {
			if len(data) == 0 {
				return ends{}, err
			}
			e.last, e.end = data[start:], offset+int64(len(data))
		}
		if offset == 0 {
			e.first = data[:bytes.IndexByte(data, '\n')+1]
		}
	}
	for length := int64(peekSize); err == nil && len(e.first) == 0 && length < 4*e.end+peekSize; length *= 4 {
		var data []byte
		data, err = readAt(file, 0, min(length, e.end))
		e.first = data[:bytes.IndexByte(data, '\n')+1]
	}
	if err != nil {
		return ends{}, err
	}
	return e, checkVersion(file, e.first)
}

// cutTorn removes what follows the last whole line. The caller holds the file.
func cutTorn(file *os.File, end int64) error {
	size, err := sizeOf(file)
	if err == nil && size > end {
		err = file.Truncate(end)
	}
	return err
}
