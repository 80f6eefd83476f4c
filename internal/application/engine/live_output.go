package engine

import (
	"bytes"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"awf/internal/domain/run"
)

// A step's output becomes events: whole at first, then as samples of its end, and at last only its very end.
const (
	wholeBudget    = 64 << 10
	wholeInterval  = 20 * time.Millisecond
	sampleSize     = 4 << 10
	sampleBudget   = 512 << 10
	sampleInterval = 500 * time.Millisecond
)

// liveOutput coalesces and caps the masked output of one step. A nil one shows nothing.
type liveOutput struct {
	recorder *recorder
	// tap, if set, gets all of the output.
	tap  func(path run.Path, stderr bool, data []byte)
	path run.Path

	mu sync.Mutex
	// head is what is pending of the whole part, and sample what is pending after it.
	head    []piece
	sample  piece
	skipped int64
	taken   int
	sampled int
	timer   *time.Timer
}

type piece struct {
	stderr bool
	text   []byte
}

func (l *liveOutput) add(stderr bool, data []byte) {
	if l == nil {
		return
	}
	if l.tap != nil {
		l.tap(l.path, stderr, data)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	interval := sampleInterval
	if whole := min(len(data), wholeBudget-l.taken); whole > 0 {
		if last := len(l.head) - 1; last >= 0 && l.head[last].stderr == stderr {
			l.head[last].text = append(l.head[last].text, data[:whole]...)
		} else {
			l.head = append(l.head, piece{stderr, bytes.Clone(data[:whole])})
		}
		l.taken, data, interval = l.taken+whole, data[whole:], wholeInterval
	}
	if len(data) > 0 {
		l.skipped += int64(max(len(l.sample.text)+len(data)-sampleSize, 0))
		l.sample = piece{stderr, keepLast(l.sample.text, data, sampleSize)}
	}
	if l.timer == nil && l.sampled < sampleBudget {
		l.timer = time.AfterFunc(interval, func() { l.recorder.guard(func() { l.flush(false) }) })
	}
}

func (l *liveOutput) close() {
	if l != nil {
		l.flush(true)
	}
}

func (l *liveOutput) flush(final bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	head, sample := l.head, l.sample
	l.head, l.sample.text = nil, nil
	if last := len(head) - 1; last >= 0 && l.skipped == 0 && len(sample.text) > 0 && sample.stderr == head[last].stderr {
		head[last].text, sample.text = append(head[last].text, sample.text...), nil
	}
	for i, pending := range head {
		if whole := wholeRunes(pending.text); !final && i == len(head)-1 && len(sample.text) == 0 && whole < len(pending.text) {
			l.head, pending.text = []piece{{pending.stderr, pending.text[whole:]}}, pending.text[:whole]
		}
		l.show(pending, 0)
	}
	if whole := wholeRunes(sample.text); !final {
		l.sample.text, sample.text = bytes.Clone(sample.text[whole:]), sample.text[:whole]
	}
	if line := bytes.IndexByte(sample.text, '\n') + 1; l.skipped > 0 && line < len(sample.text) {
		l.skipped, sample.text = l.skipped+int64(line), sample.text[line:]
	}
	l.show(sample, l.skipped)
	l.sampled, l.skipped = l.sampled+len(sample.text), 0
}

func (l *liveOutput) show(pending piece, skipped int64) {
	if len(pending.text) > 0 {
		text := strings.ToValidUTF8(string(pending.text), "\uFFFD")
		l.recorder.emit(run.Event{Kind: run.StepOutput, Path: l.path, Output: &run.Chunk{Stderr: pending.stderr, Text: text, Skipped: skipped}})
	}
}

// wholeRunes returns the length of text without a last character that is not complete yet.
func wholeRunes(text []byte) int {
	for start := len(text) - 1; start >= max(len(text)-utf8.UTFMax+1, 0); start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}
