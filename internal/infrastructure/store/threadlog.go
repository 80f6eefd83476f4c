package store

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// threadLog implements ports.ThreadLog. It keeps the file open, and locks it for each entry.
type threadLog struct {
	*threads
	info run.ThreadInfo

	mu   sync.Mutex
	file *os.File
	// end is where this writer's last entry ended. Any other size means that another has written since.
	end  int64
	text bytes.Buffer
}

func (t *threads) Writer(info run.ThreadInfo) ports.ThreadLog {
	return &threadLog{threads: t, info: info}
}

func (l *threadLog) Append(entry run.ThreadEntry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	size, err := l.lock()
	if err != nil {
		return systemFault("lock the thread", err)
	}
	defer func() { _ = flock(l.file, syscall.LOCK_UN) }()
	if err := l.write(entry, size); err != nil {
		return systemFault("store the thread", err)
	}
	l.flusher.queueEntry(&l.index, indexEntry{id: l.info.ID, time: entry.Time.UnixNano(), scope: scopeOf(l.info.Dir)})
	if l.latest.Swap(l) != l { // The order of the threads has changed, for other processes too.
		l.flusher.recordEntries()
	}
	l.flusher.unsynced.add(l.file.Name())
	return l.flusher.schedule()
}

// lock waits for other writers, and returns the file's size. It creates the file again if it has been pruned.
func (l *threadLog) lock() (size int64, err error) {
	for {
		if l.file == nil {
			if l.file, err = l.create(l.info.ID, 0, &l.flusher.unsynced); err != nil {
				return 0, err
			}
		}
		if err := flock(l.file, syscall.LOCK_EX); err != nil {
			return 0, err
		}
		if size, removed := statOpenFile(l.file); !removed {
			return size, nil
		}
		l.close()
	}
}

func (l *threadLog) write(entry run.ThreadEntry, size int64) error {
	if size != l.end {
		lines, err := readOuterLines(l.file)
		if err != nil {
			return err
		}
		if err := cutTornLine(l.file, lines.end); err != nil {
			return err
		}
		l.end = lines.end
	}
	defer resetBuffer(&l.text)
	encoder := newEncoder(&l.text)
	if l.end == 0 {
		_ = encoder.Encode(threadHeader{formatVersion, l.info}) // It holds only text.
		l.flusher.unsynced.add(filepath.Dir(l.file.Name()))
	}
	if err := encoder.Encode(entry); err != nil {
		return err
	}
	if _, err := l.file.Write(l.text.Bytes()); err != nil {
		return err
	}
	l.end += int64(l.text.Len())
	return nil
}

func (l *threadLog) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.close()
}

func (l *threadLog) close() {
	if l.file != nil {
		_ = unlockAndClose(l.file) // Each write has reported its own error.
	}
	l.file, l.end = nil, 0
}
