package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"

	"awf/internal/domain"
)

// formatVersion stands in the first record of every file.
const formatVersion = 1

// peekSize is how much is read at a time in search of the start of a line.
const peekSize = 4 << 10

func newEncoder(buffer *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	return encoder
}

// resetBuffer resets a buffer, and frees it if a large record has made it grow.
func resetBuffer(buffer *bytes.Buffer) {
	buffer.Reset()
	if buffer.Cap() > 4*maxBuffered {
		*buffer = bytes.Buffer{}
	}
}

func damaged(file *os.File, line int, cause error) error {
	return domain.Errorf(domain.SystemFault, "%s:%d: the record is damaged: %v", file.Name(), line, cause)
}

// checkVersion refuses a file whose first line has no format version, or a newer one.
func checkVersion(file *os.File, line []byte) error {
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

// readLines passes each whole line after a position to decode, with its number, and returns the position after the last.
// A torn last line is left out. An error from decode is reported as damage to that line.
func readLines(file *os.File, at position, decode func(line []byte, number int) error) (position, error) {
	// The end is found first, because a writer may replace a torn line while the others are read.
	end, err := endOfWholeLines(file, at.offset)
	if err != nil {
		return at, err
	}
	reader := bufio.NewReader(io.NewSectionReader(file, at.offset, end-at.offset))
	for at.offset < end {
		line, err := reader.ReadBytes('\n')
		if err != nil {
			return at, err
		}
		if at.lines == 0 {
			if err := checkVersion(file, line); err != nil {
				return at, err
			}
		}
		if err := decode(line, at.lines+1); err != nil {
			return at, damaged(file, at.lines+1, err)
		}
		at = position{offset: at.offset + int64(len(line)), lines: at.lines + 1}
	}
	return at, nil
}

// endOfWholeLines returns the offset after the file's last line feed, or from if there is none after that.
func endOfWholeLines(file *os.File, from int64) (int64, error) {
	end, err := sizeOf(file)
	if err != nil {
		return from, err
	}
	return lineStart(file, from, end)
}

// lineStart returns the offset after the last line feed between from and end, or from if there is none.
func lineStart(file *os.File, from, end int64) (int64, error) {
	for end > from {
		start := max(end-peekSize, from)
		block, err := readAt(file, start, end-start)
		if err != nil {
			return from, err
		}
		if last := bytes.LastIndexByte(block, '\n'); last >= 0 {
			return start + int64(last) + 1, nil
		}
		end = start
	}
	return from, nil
}

// outerLines is a file's first and last whole lines, which are nil if it has none.
type outerLines struct {
	first, last []byte
	// end is where the last one ends.
	end int64
}

// readOuterLines reads a file's first and last whole lines, and nothing between them.
func readOuterLines(file *os.File) (outerLines, error) {
	end, err := endOfWholeLines(file, 0)
	if err != nil || end == 0 {
		return outerLines{}, err
	}
	last, err := lineBefore(file, end)
	if err != nil {
		return outerLines{}, err
	}
	first, err := bufio.NewReader(io.NewSectionReader(file, 0, end)).ReadBytes('\n')
	if err != nil {
		return outerLines{}, err
	}
	return outerLines{first: first, last: last, end: end}, checkVersion(file, first)
}

// lineBefore returns the whole line that ends at an offset.
func lineBefore(file *os.File, end int64) ([]byte, error) {
	start, err := lineStart(file, 0, end-1)
	if err != nil {
		return nil, err
	}
	return readAt(file, start, end-start)
}

// skipLines returns the position after a file's first lines, which must be whole.
func skipLines(file *os.File, count int) (position, error) {
	var at position
	reader := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	for at.lines < count {
		line, err := reader.ReadBytes('\n')
		if err != nil {
			return at, err
		}
		at = position{offset: at.offset + int64(len(line)), lines: at.lines + 1}
	}
	return at, nil
}

// cutTornLine removes what follows the last whole line. The caller holds the file.
func cutTornLine(file *os.File, end int64) error {
	size, err := sizeOf(file)
	if err == nil && size > end {
		err = file.Truncate(end)
	}
	return err
}

// position is a place between two lines of a file.
type position struct {
	offset int64
	// lines counts the lines before it.
	lines int
}
