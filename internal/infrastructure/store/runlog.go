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
	hint    hint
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
	log := &runLog{journal: j, hint: runHint(run.Summarize([]run.Event{first}))}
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
		_ = release(file)
		return nil, log.err
	}
	_ = j.index.note(log.hint) // Without its hint a run is still found.
	log.unsynced.add(filepath.Dir(file.Name()))
	return log.start(), nil
}

func (j *journal) Open(id string) (ports.RunLog, []run.Event, error) {
	file, err := j.take(id)
	if err != nil {
		return nil, nil, err
	}
	log := &runLog{journal: j, file: file}
	events, end, err := j.readEvents(id, file, 0, 0, skimEvent)
	if err == nil {
		log.hint = runHint(run.Summarize(events))
		log.completed = log.hint.flags&completedFlag != 0
		log.hint.id = id
		log.hint.flags &^= completedFlag
		err = cutTorn(file, end)
	}
	if err == nil {
		// A hint that still said "completed" would hide the run from a list of unfinished ones.
		noteErr := j.index.note(log.hint)
		if log.completed {
			err = noteErr
		}
	}
	if err != nil {
		_ = release(file)
		return nil, nil, fault("open the run", err)
	}
	_ = os.Remove(j.path(id, cancelEnding)) // It was meant for an earlier life.
	return log.start(), events, nil
}

// take opens a run's file as its one writer.
func (j *journal) take(id string) (*os.File, error) {
	file, err := j.open(id, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	err = hold(file)
	// A process that was killed leaves its lock with a child that it had just forked, until that starts its program.
	for start := time.Now(); errors.Is(err, errHeld) && time.Since(start) < forkGrace; err = hold(file) {
		time.Sleep(pollInterval)
	}
	switch _, removed := standing(file); {
	case errors.Is(err, errHeld):
		err = domain.Errorf(domain.Busy, "run %s is held by a process that is running it; `awf cancel %[1]s` stops it", run.ShortID(id))
	case err == nil && removed:
		err = j.notFound(id)
	case err == nil:
		return file, nil
	}
	_ = release(file)
	return nil, fault("lock the run", err)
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
		// With its old hint the run would be missing from the lists of its new project.
		l.hint.scope = scopeOf(event.Resume.Move.To)
		l.fail(l.journal.index.note(l.hint))
		l.unsynced.add(l.journal.index.path())
	}
	switch event.Kind {
	case run.StepOutput, run.AgentUpdated, run.Progressed, run.Decided, run.Noticed:
		holdsTurn := event.Decision != nil && event.Decision.Turn != nil
		if holdsTurn || l.buffer.Len() >= maxBuffered {
			l.flush()
		}
	default:
		l.completed = event.Kind == run.RunFinished && event.Outcome.Status == run.Completed
		l.flush()
	}
	return l.err
}

// fail keeps the first error. Like flush, it needs mu.
func (l *runLog) fail(err error) {
	if l.err == nil {
		l.err = fault("record the run", err)
	}
}

// flush writes nothing after an error, so that only the last line can be torn.
func (l *runLog) flush() {
	if l.err != nil || l.buffer.Len() == 0 {
		return
	}
	_, err := l.file.Write(l.buffer.Bytes())
	l.fail(err)
	l.written = true
	empty(&l.buffer)
}

func (l *runLog) tick() {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return
	}
	l.timer.Reset(syncInterval)
	l.flush()
	if l.cancel != nil && syscall.Access(l.journal.path(l.hint.id, cancelEnding), 0) == nil {
		go l.cancel()
		l.cancel = nil
	}
	l.mu.Unlock()
	if l.syncing.TryLock() {
		defer l.syncing.Unlock()
		l.sync()
	}
}

// sync makes all that is written durable, the logs before the records that name them. It needs syncing.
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
	later := l.journal.later
	if l.completed && l.err == nil {
		l.hint.flags |= completedFlag
		later.note(&l.journal.index, l.hint)
	}
	l.unsynced.add(l.file.Name())
	for path := range l.unsynced.take() {
		later.unsynced.add(path)
	}
	l.fail(cmp.Or(release(l.file), later.schedule()))
	return l.err
}
