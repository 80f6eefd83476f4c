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
	shardedDir
	index   index
	flusher *flusher
	// latest is the writer of this process's last entry.
	latest atomic.Pointer[threadLog]
}

// decodeOuterLines leaves a damaged line zero, for Read to report.
func decodeOuterLines(lines outerLines) (header threadHeader, last run.ThreadEntry) {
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
	var header threadHeader
	var entries []run.ThreadEntry
	_, err = readLines(file, position{}, func(line []byte, number int) error {
		if number == 1 {
			return json.Unmarshal(line, &header)
		}
		entries = append(entries, run.ThreadEntry{})
		return json.Unmarshal(line, &entries[len(entries)-1])
	})
	if err != nil {
		return run.ThreadInfo{}, nil, systemFault("read the thread", err)
	}
	if len(entries) == 0 {
		return run.ThreadInfo{}, nil, t.notFound(id)
	}
	return header.info(id, entries[len(entries)-1]), entries, nil
}

// readInfo describes a thread from its first and last lines. If the last is damaged, it uses the file's modification time.
func (t *threads) readInfo(id string) (run.ThreadInfo, error) {
	file, err := t.open(id, os.O_RDONLY)
	if err != nil {
		return run.ThreadInfo{}, err
	}
	defer file.Close()
	lines, err := readOuterLines(file)
	if err != nil {
		return run.ThreadInfo{}, systemFault("read the thread", err)
	} else if lines.end == int64(len(lines.first)) {
		return run.ThreadInfo{}, t.notFound(id)
	}
	header, last := decodeOuterLines(lines)
	if last.Time.IsZero() {
		if stat, err := file.Stat(); err == nil {
			last.Time = stat.ModTime()
		}
	}
	return header.info(id, last), nil
}

func (t *threads) describe(id string) (indexEntry, error) {
	info, err := t.readInfo(id)
	return indexEntry{id: id, time: info.Updated.UnixNano(), scope: scopeOf(info.Dir)}, err
}

// List leaves out a thread whose first line cannot be read, since nothing can be said of it.
func (t *threads) List(dir, cursor string) ([]run.ThreadInfo, string, error) {
	after, err := parseCursor(cursor)
	if err != nil {
		return nil, "", domain.Errorf(domain.BadUsage, "%q is not a cursor that awf gave out", display.Head(cursor, 100))
	}
	t.flusher.recordEntries()
	var page []run.ThreadInfo
	var last indexEntry
	scope := scopeOf(dir)
	wanted := func(entry indexEntry) bool {
		return entry.mayBeIn(scope) && (cursor == "" || listOrder(after, entry) < 0)
	}
	for entry, err := range t.index.list(wanted) {
		if err != nil {
			return nil, "", err
		}
		info, err := t.readInfo(entry.id)
		if err != nil || info.Dir == "" || dir != "" && info.Dir != dir {
			continue
		}
		if len(page) == pageSize {
			return page, formatCursor(last), nil
		}
		page, last = append(page, info), entry
	}
	return page, "", nil
}

func formatCursor(last indexEntry) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendln(nil, last.unindexed, last.time, last.id))
}

// parseCursor returns the place in the list at which the last page ended.
func parseCursor(cursor string) (entry indexEntry, err error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err == nil && cursor != "" {
		_, err = fmt.Sscanln(string(text), &entry.unindexed, &entry.time, &entry.id)
	}
	return entry, err
}
