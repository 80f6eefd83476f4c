package store

import (
	"cmp"
	"sync"
	"time"
)

// flusher syncs files and updates indexes in the background, within syncInterval, so that callers need not wait.
type flusher struct {
	unsynced syncSet
	// working is held for a whole round.
	working sync.Mutex

	mu sync.Mutex
	// timer is set while a round is due, and err from a failed round until it is reported.
	timer   *time.Timer
	err     error
	entries map[pendingEntry]indexEntry
}

type pendingEntry struct {
	index *index
	id    string
}

// queueEntry queues an entry for the next round.
func (f *flusher) queueEntry(x *index, entry indexEntry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.entries == nil {
		f.entries = map[pendingEntry]indexEntry{}
	}
	f.entries[pendingEntry{x, entry.id}] = entry
}

// schedule makes sure that a round is due, and returns the error of an earlier one.
func (f *flusher) schedule() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timer == nil {
		f.timer = time.AfterFunc(syncInterval, f.round)
	}
	err := f.err
	f.err = nil
	return err
}

// finish does all that is due now, and returns any error that has not been reported.
func (f *flusher) finish() error {
	f.round()
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.err
	f.err = nil
	return err
}

func (f *flusher) round() {
	f.working.Lock()
	defer f.working.Unlock()
	f.mu.Lock()
	if f.timer != nil {
		f.timer.Stop()
		f.timer = nil
	}
	f.mu.Unlock()
	f.recordEntries()
	err := systemFault("make the records durable", f.unsynced.sync())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.err = cmp.Or(f.err, err)
}

func (f *flusher) recordEntries() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for pending, entry := range f.entries {
		_ = pending.index.record(entry) // Without its entry a file is still found.
		f.unsynced.add(pending.index.path())
	}
	clear(f.entries)
}
