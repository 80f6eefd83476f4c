package store

import (
	"cmp"
	"sync"
	"time"
)

// later does the work that no caller need wait for, within syncInterval: it syncs files, and brings indexes up to date.
type later struct {
	unsynced syncSet
	// working is held for a whole round.
	working sync.Mutex

	mu sync.Mutex
	// timer is set while a round is due, and err from a failed round until it is reported.
	timer *time.Timer
	err   error
	hints map[pendingHint]hint
}

type pendingHint struct {
	index *index
	id    string
}

// note has a hint recorded in the next round.
func (l *later) note(x *index, h hint) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hints == nil {
		l.hints = map[pendingHint]hint{}
	}
	l.hints[pendingHint{x, h.id}] = h
}

// schedule sees to the next round, and returns the error of an earlier one.
func (l *later) schedule() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer == nil {
		l.timer = time.AfterFunc(syncInterval, l.round)
	}
	err := l.err
	l.err = nil
	return err
}

// finish does all that is due now, and returns any error that has not been reported.
func (l *later) finish() error {
	l.round()
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.err
	l.err = nil
	return err
}

func (l *later) round() {
	l.working.Lock()
	defer l.working.Unlock()
	l.mu.Lock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	l.mu.Unlock()
	l.recordHints()
	err := fault("make the records durable", l.unsynced.sync())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = cmp.Or(l.err, err)
}

func (l *later) recordHints() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for pending, h := range l.hints {
		_ = pending.index.note(h) // Without its hint a file is still found.
		l.unsynced.add(pending.index.path())
	}
	clear(l.hints)
}
