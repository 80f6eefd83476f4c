package store

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

const (
	// maxBuffered is how much may wait for the next write.
	maxBuffered = 64 << 10
	// forkGrace is how long a run must stay held to count as busy.
	forkGrace = 200 * time.Millisecond
)

// runLog implements ports.RunLog. A timer writes what is buffered, syncs, and looks for a request to cancel.
type runLog struct {
	journal *journal
	file    *os.File
	entry   indexEntry
	// unsyncedLogs is synced before unsynced, which has the run's own file, its directories and the index.
	unsyncedLogs, unsynced syncSet
	// syncing is held for a whole round of syncs, which Append never waits for.
	syncing sync.Mutex

	mu     sync.Mutex
	timer  *time.Timer
	buffer bytes.Buffer
	// written is set while the file has records that are not synced.
	written, closed bool
	completed       bool
	cancel          func()
	err             error
}

func (j *journal) Create(first run.Event) (ports.RunLog, error) {
	log := &runLog{journal: j, entry: runIndexEntry(run.Summarize([]run.Event{first}))}
	file, err := j.create(first.Run.ID, os.O_EXCL, &log.unsynced)
	if err != nil {
		return nil, err
	}
	log.file = file
	log.fail(flock(file, syscall.LOCK_EX))
	log.fail(appendRecord(&log.buffer, record{Format: formatVersion, Event: first}))
	log.flush()
	if log.err != nil {
		_ = os.Remove(file.Name())
		_ = unlockAndClose(file)
		return nil, log.err
	}
	_ = j.index.record(log.entry) // Without its entry a run is still found.
	log.unsynced.add(filepath.Dir(file.Name()))
	return log.start(), nil
}

func (j *journal) Open(id string) (ports.RunLog, []run.Event, error) {
	file, err := j.openAsWriter(id)
	if err != nil {
		return nil, nil, err
	}
	log := &runLog{journal: j, file: file}
	events, end, err := j.readEvents(id, file, position{}, withoutOutput)
	if err == nil {
		log.entry = runIndexEntry(run.Summarize(events))
		log.completed = log.entry.flags&completedFlag != 0
		log.entry.id = id
		log.entry.flags &^= completedFlag
		err = cutTornLine(file, end.offset)
	}
	if err == nil {
		// An entry that still said "completed" would hide the run from a list of unfinished ones.
		noteErr := j.index.record(log.entry)
		if log.completed {
			err = noteErr
		}
	}
	if err != nil {
		_ = unlockAndClose(file)
		return nil, nil, systemFault("open the run", err)
	}
	_ = os.Remove(j.path(id, cancelEnding)) // It was meant for an earlier execution.
	return log.start(), events, nil
}

// openAsWriter opens a run's file as its one writer.
func (j *journal) openAsWriter(id string) (*os.File, error) {
	file, err := j.open(id, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	err = lockAsWriter(file)
	// A process that was killed leaves its lock with a child that it had just forked, until that starts its program.
	deadline := time.Now().Add(forkGrace)
	for errors.Is(err, errHeld) && time.Now().Before(deadline) {
		time.Sleep(pollInterval)
		err = lockAsWriter(file)
	}
	switch _, removed := statOpenFile(file); {
	case errors.Is(err, errHeld):
		err = domain.Errorf(domain.Busy, "run %s is held by a process that is running it; `awf cancel %[1]s` stops it", run.ShortID(id))
	case err == nil && removed:
		err = j.notFound(id)
	case err == nil:
		return file, nil
	}
	_ = unlockAndClose(file)
	return nil, systemFault("lock the run", err)
}

func (l *runLog) start() *runLog {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsynced.add(l.journal.index.path())
	l.timer = time.AfterFunc(syncInterval, l.tick)
	return l
}

func (l *runLog) Append(event run.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		l.fail(os.ErrClosed)
	}
	if l.err != nil {
		return l.err
	}
	l.fail(appendRecord(&l.buffer, record{Event: event}))
	if event.Kind == run.RunResumed && event.Resume.Move != nil {
		// With its old entry the run would be missing from the lists of its new project.
		l.entry.scope = scopeOf(event.Resume.Move.To)
		l.fail(l.journal.index.record(l.entry))
		l.unsynced.add(l.journal.index.path())
	}
	switch event.Kind {
	case run.StepOutput, run.AgentUpdated, run.Progressed, run.Decided, run.Noticed:
		holdsWork := event.Decision != nil && (event.Decision.Turn != nil || event.Decision.Changes != nil)
		if holdsWork || l.buffer.Len() >= maxBuffered {
			l.flush()
		}
	default:
		l.completed = event.Kind == run.RunFinished && event.Outcome.Status == run.Completed
		l.flush()
	}
	return l.err
}

// fail keeps the first error. The caller holds mu.
func (l *runLog) fail(err error) {
	if l.err == nil {
		l.err = systemFault("record the run", err)
	}
}

// flush writes the buffer, but nothing after an error, so that only the last line can be torn. The caller holds mu.
func (l *runLog) flush() {
	if l.err != nil || l.buffer.Len() == 0 {
		return
	}
	_, err := l.file.Write(l.buffer.Bytes())
	l.fail(err)
	l.written = true
	resetBuffer(&l.buffer)
}

func (l *runLog) tick() {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return
	}
	l.timer.Reset(syncInterval)
	l.flush()
	if l.cancel != nil && syscall.Access(l.journal.path(l.entry.id, cancelEnding), 0) == nil {
		go l.cancel()
		l.cancel = nil
	}
	l.mu.Unlock()
	if l.syncing.TryLock() {
		defer l.syncing.Unlock()
		l.sync()
	}
}

// sync makes all that is written durable, the logs before the records that name them. The caller holds syncing.
func (l *runLog) sync() {
	err := l.unsyncedLogs.sync()
	l.mu.Lock()
	written := l.written
	l.written = false
	l.mu.Unlock()
	if written {
		l.unsynced.add(l.file.Name())
	}
	err = cmp.Or(err, l.unsyncedLogs.sync(), l.unsynced.sync()) // A step may have finished during the first round.
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fail(err)
}

func (l *runLog) OnCancel(cancel func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel = cancel
}

// Close leaves the last sync of the run's own file to the store.
func (l *runLog) Close() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return l.err
	}
	l.closed = true
	l.timer.Stop()
	l.fail(l.unsyncedLogs.sync())
	l.flush()
	if l.completed && l.err == nil {
		l.entry.flags |= completedFlag
		l.journal.flusher.queueEntry(&l.journal.index, l.entry)
	}
	l.unsynced.add(l.file.Name())
	for path := range l.unsynced.take() {
		l.journal.flusher.unsynced.add(path)
	}
	l.fail(cmp.Or(unlockAndClose(l.file), l.journal.flusher.schedule()))
	return l.err
}
