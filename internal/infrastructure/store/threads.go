package store

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"awf/internal/domain"
)

const pageSize = 50

// threadHeader is the first line of a thread.
type threadHeader struct {
	Format int `json:"format"`
	domain.ThreadInfo
}

// threadRecord is each later line.
type threadRecord struct {
	domain.ThreadEntry
	// Title is set, once there is one, in a thread that began without.
	Title string `json:"title,omitempty"`
}

// threads implements ports.Threads.
type threads struct {
	shelf
	index index
	later *later
	// latest spares the next entry of the same thread from reading the file's ends.
	latest atomic.Pointer[threadEnd]
}

// threadEnd is a thread as this process's last entry left it.
type threadEnd struct {
	id, dir string
	size    int64
	// title is what each entry repeats of a thread that began without one.
	title  string
	titled bool
}

func (t *threads) Append(info domain.ThreadInfo, entry domain.ThreadEntry) error {
	file, err := t.lock(info.ID)
	if err != nil {
		return err
	}
	defer func() { _ = release(file) }()
	var text bytes.Buffer
	encoder := newEncoder(&text)
	end, err := t.findEnd(file, info)
	if err == nil && end.size == 0 {
		err = encoder.Encode(threadHeader{formatVersion, info})
		t.later.unsynced.add(filepath.Dir(file.Name()))
	}
	if !end.titled {
		end.title = cmp.Or(end.title, info.Title)
	}
	if err = cmp.Or(err, encoder.Encode(threadRecord{entry, end.title})); err == nil {
		_, err = file.Write(text.Bytes())
	}
	if err != nil {
		return fault("store the thread", err)
	}
	t.later.note(&t.index, hint{id: info.ID, time: entry.Time.UnixNano(), scope: scopeOf(end.dir)})
	end.size += int64(text.Len())
	if previous := t.latest.Swap(&end); previous == nil || previous.id != info.ID {
		t.later.recordHints()
	}
	t.later.unsynced.add(file.Name())
	return t.later.schedule()
}

// findEnd returns where the next entry goes, and cuts off a torn line there.
func (t *threads) findEnd(file *os.File, info domain.ThreadInfo) (threadEnd, error) {
	size, err := sizeOf(file)
	if latest := t.latest.Load(); latest != nil && latest.id == info.ID && latest.size == size && err == nil {
		return *latest, nil
	}
	lines, err := readEnds(file)
	if err != nil {
		return threadEnd{}, err
	}
	header, last := threadHeader{ThreadInfo: info}, threadRecord{}
	if lines.first != nil {
		header, last = decodeEnds(lines)
	}
	return threadEnd{id: info.ID, dir: header.Dir, size: lines.end, title: last.Title, titled: header.Title != ""}, cutTorn(file, lines.end)
}

// lock opens or makes a thread's file, and waits for other writers.
func (t *threads) lock(id string) (*os.File, error) {
	for {
		file, err := t.create(id, 0, &t.later.unsynced)
		if err != nil {
			return nil, err
		}
		if err = flock(file, syscall.LOCK_EX); err == nil && !removed(file) {
			return file, nil
		}
		_ = release(file)
		if err != nil {
			return nil, fault("lock the thread", err)
		}
	}
}

// decodeEnds leaves a damaged line zero, for Read to report.
func decodeEnds(lines ends) (header threadHeader, last threadRecord) {
	_ = json.Unmarshal(lines.first, &header)
	_ = json.Unmarshal(lines.last, &last)
	return header, last
}

func (h threadHeader) info(id string, last threadRecord) domain.ThreadInfo {
	return domain.ThreadInfo{ID: id, Dir: h.Dir, Title: cmp.Or(h.Title, last.Title), Updated: last.Time}
}

func (t *threads) Read(id string) (domain.ThreadInfo, []domain.ThreadEntry, error) {
	file, err := t.open(id, os.O_RDONLY)
	if err != nil {
		return domain.ThreadInfo{}, nil, err
	}
	defer file.Close()
	lines, _, err := readLines(file, 0)
	if err != nil {
		return domain.ThreadInfo{}, nil, fault("read the thread", err)
	} else if len(lines) < 2 {
		return domain.ThreadInfo{}, nil, t.notFound(id)
	}
	var header threadHeader
	if err := json.Unmarshal(lines[0], &header); err != nil {
		return domain.ThreadInfo{}, nil, damaged(file, 1, err)
	}
	var last threadRecord
	entries := make([]domain.ThreadEntry, len(lines)-1)
	for i, line := range lines[1:] {
		last = threadRecord{}
		if err := json.Unmarshal(line, &last); err != nil {
			return domain.ThreadInfo{}, nil, damaged(file, i+2, err)
		}
		entries[i] = last.ThreadEntry
	}
	return header.info(id, last), entries, nil
}

// peek describes a thread from its first and last lines. If the last is damaged, the file's time stands in.
func (t *threads) peek(id string) (domain.ThreadInfo, error) {
	file, err := t.open(id, os.O_RDONLY)
	if err != nil {
		return domain.ThreadInfo{}, err
	}
	defer file.Close()
	lines, err := readEnds(file)
	if err != nil {
		return domain.ThreadInfo{}, fault("read the thread", err)
	} else if lines.end == int64(len(lines.first)) {
		return domain.ThreadInfo{}, t.notFound(id)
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
func (t *threads) List(dir, cursor string) ([]domain.ThreadInfo, string, error) {
	after, err := parseCursor(cursor)
	if err != nil {
		return nil, "", domain.Errorf(domain.BadUsage, "%q is not a cursor that awf gave out", domain.Head(cursor, 100))
	}
	t.later.recordHints()
	var page []domain.ThreadInfo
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
