package terminal

import (
	"bytes"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	redrawInterval = 80 * time.Millisecond
	// maxPending is how much text may wait for the next redraw, or for the answer to a question.
	maxPending = 256 << 10
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// inBackground reports whether another process group has the terminal, as when awf was started with &.
func inBackground(tty *os.File) bool {
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group != unix.Getpgrp()
}

// screen prints lines that stay and, on a terminal, redraws a frame below them. The cursor rests on an empty line above
// the frame, so neither typing nor a resized window can make it lose its place, and no mode of the terminal needs restoring.
// Callers hold mu. It ignores write errors: a run goes on when nobody reads.
type screen struct {
	mu  sync.Mutex
	out *os.File
	// live is set if the screen has a frame to redraw. drawn is set while that frame is visible.
	live, drawn bool
	// shared is set if standard error is a terminal, where it could disturb a frame or a question.
	shared  bool
	pending bytes.Buffer
	// asking is set while a question has the screen, and answered is signalled when it ends.
	asking   bool
	answered sync.Cond
}

// Write takes whole lines.
func (s *screen) Write(lines []byte) (int, error) {
	s.pending.Write(lines)
	if !s.live || s.pending.Len() > maxPending {
		s.draw(nil)
	}
	return len(lines), nil
}

// awaitRoom blocks while a question is open and too much text is waiting to be printed.
func (s *screen) awaitRoom() {
	for s.asking && s.pending.Len() > maxPending {
		s.answered.Wait()
	}
}

// draw prints what is pending and replaces the frame, in one write.
func (s *screen) draw(frame []string) {
	if s.asking || !s.drawn && s.pending.Len() == 0 && len(frame) == 0 {
		return
	}
	if len(frame) > 0 {
		s.pending.WriteString("\n")
		for _, line := range frame {
			s.pending.WriteString(line)
		}
		s.pending.Truncate(s.pending.Len() - 1)
		fmt.Fprintf(&s.pending, "\r\x1b[%dA", len(frame))
	}
	text := s.pending.Bytes()
	if s.drawn {
		text = append([]byte("\r\x1b[J"), text...)
	}
	_, _ = s.out.Write(text)
	s.pending.Reset()
	s.drawn = len(frame) > 0
}

// size returns the room for a frame.
func (s *screen) size() (width, height int) {
	width, height, _ = term.GetSize(int(s.out.Fd()))
	if width == 0 || height == 0 {
		width, height = 80, 24
	}
	return max(width-1, 1), max(height-2, 1)
}

// errorLines writes to standard error, in order with the screen's lines.
type errorLines struct{ *screen }

func (e errorLines) Write(lines []byte) (int, error) {
	if e.shared {
		return e.screen.Write(lines)
	}
	_, _ = os.Stderr.Write(lines)
	return len(lines), nil
}
