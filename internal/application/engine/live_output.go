package engine

import (
	"bytes"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"awf/internal/domain/run"
)

// A step's first wholeBudget bytes are shown in full. After that, the latest sampleSize bytes are shown at intervals.
// Once those samples add up to sampleBudget, only one more is shown, when the step ends.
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
	// head is pending output that is shown in full. sample is the end of what came after wholeBudget was used up.
	head   []piece
	sample piece
	// skipped counts the bytes that were dropped before sample.
	skipped int64
	// taken and sampled count the bytes spent of wholeBudget and of sampleBudget.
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
		l.taken += whole
		data = data[whole:]
		interval = wholeInterval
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
	head := l.head
	sample := l.sample
	l.head = nil
	l.sample.text = nil
	if last := len(head) - 1; last >= 0 && l.skipped == 0 && len(sample.text) > 0 && sample.stderr == head[last].stderr {
		head[last].text = append(head[last].text, sample.text...)
		sample.text = nil
	}
	// An incomplete last character waits for its other bytes.
	for i, pending := range head {
		whole := wholeRunes(pending.text)
		endsOutput := i == len(head)-1 && len(sample.text) == 0
		if !final && endsOutput && whole < len(pending.text) {
			l.head = []piece{{pending.stderr, pending.text[whole:]}}
			pending.text = pending.text[:whole]
		}
		l.show(pending, 0)
	}
	if !final {
		whole := wholeRunes(sample.text)
		l.sample.text = bytes.Clone(sample.text[whole:])
		sample.text = sample.text[:whole]
	}
	// After a gap, the sample starts at a whole line.
	if line := bytes.IndexByte(sample.text, '\n') + 1; l.skipped > 0 && line < len(sample.text) {
		l.skipped += int64(line)
		sample.text = sample.text[line:]
	}
	l.show(sample, l.skipped)
	l.sampled += len(sample.text)
	l.skipped = 0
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
