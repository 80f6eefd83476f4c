package store

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"sync/atomic"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

const pageSize = 50

// threadHeader is the first line of a thread.
type threadHeader struct {
	Format int `json:"format"`
	run.ThreadInfo
}

// threads implements ports.Threads.
type threads struct {
	shelf
	index index
	later *later
	// latest is the writer of this process's last entry.
	latest atomic.Pointer[threadLog]
}

// decodeEnds leaves a damaged line zero, for Read to report.
func decodeEnds(lines ends) (header threadHeader, last run.ThreadEntry) {
	_ = json.Unmarshal(lines.first, &header)
	_ = json.Unmarshal(lines.last, &last)
	return header, last
}

func (h threadHeader) info(id string, last run.ThreadEntry) run.ThreadInfo {
	return run.ThreadInfo{ID: id, Dir: h.Dir, Title: h.Title, Updated: last.Time}
}

func (t *threads) Read(id string) (run.ThreadInfo, []run.ThreadEntry, error) {
	file, err := t.open(id, os.O_RDONLY)
	if err != nil {
		return run.ThreadInfo{}, nil, err
	}
	defer file.Close()
	lines, _, err := readLines(file, 0)
	if err != nil {
		return run.ThreadInfo{}, nil, fault("read the thread", err)
	} else if len(lines) < 2 {
		return run.ThreadInfo{}, nil, t.notFound(id)
	}
	var header threadHeader
	if err := json.Unmarshal(lines[0], &header); err != nil {
		return run.ThreadInfo{}, nil, damaged(file, 1, err)
	}
	entries := make([]run.ThreadEntry, len(lines)-1)
	for i, line := range lines[1:] {
		if err := json.Unmarshal(line, &entries[i]); err != nil {
			return run.ThreadInfo{}, nil, damaged(file, i+2, err)
		}
	}
	return header.info(id, entries[len(entries)-1]), entries, nil
}

// peek describes a thread from its first and last lines. If the last is damaged, the file's time stands in.
func (t *threads) peek(id string) (run.ThreadInfo, error) {
	file, err := t.open(id, os.O_RDONLY)
	if err != nil {
		return run.ThreadInfo{}, err
	}
	defer file.Close()
	lines, err := readEnds(file)
	if err != nil {
		return run.ThreadInfo{}, fault("read the thread", err)
	} else if lines.end == int64(len(lines.first)) {
		return run.ThreadInfo{}, t.notFound(id)
	}
	header, last := decodeEnds(lines)
	if last.Time.IsZero() {
		if stat, err := file.Stat(); err == nil {
			last.Time = stat.ModTime()
		}
	}
	return header.info(id, last), nil
}

func (t *threads) describe(id string) (hint, error) {
	info, err := t.peek(id)
	return hint{id: id, time: info.Updated.UnixNano(), scope: scopeOf(info.Dir)}, err
}

// List leaves out a thread whose first line cannot be read, since nothing can be said of it.
func (t *threads) List(dir, cursor string) ([]run.ThreadInfo, string, error) {
	after, err := parseCursor(cursor)
	if err != nil {
		return nil, "", domain.Errorf(domain.BadUsage, "%q is not a cursor that awf gave out", display.Head(cursor, 100))
	}
	t.later.recordHints()
	var page []run.ThreadInfo
	var last hint
	scope := scopeOf(dir)
	wanted := func(h hint) bool { return h.mayBeIn(scope) && (cursor == "" || listOrder(after, h) < 0) }
	for h, err := range t.index.list(wanted) {
		if err != nil {
			return nil, "", err
		}
		info, err := t.peek(h.id)
		if err != nil || info.Dir == "" || dir != "" && info.Dir != dir {
			continue
		}
		if len(page) == pageSize {
			return page, formatCursor(last), nil
		}
		page, last = append(page, info), h
	}
	return page, "", nil
}

func formatCursor(last hint) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendln(nil, last.stray, last.time, last.id))
}

// parseCursor returns the place in the list at which the last page ended.
func parseCursor(cursor string) (h hint, err error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err == nil && cursor != "" {
		_, err = fmt.Sscanln(string(text), &h.stray, &h.time, &h.id)
	}
	return h, err
}
