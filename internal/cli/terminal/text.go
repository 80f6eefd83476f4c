package terminal

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"

	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/text/display"
)

const (
	// maxHeldLine is how much of a line may wait for its end.
	maxHeldLine = 64 << 10
	// excerptReach is how many characters of a source line are shown on each side of a fault.
	excerptReach = 100
)

// Quote sets text off as a block of plain lines.
func Quote(text string) string {
	text = strings.TrimRight(display.Plain(text), "\n")
	if text == "" {
		return ""
	}
	return prefixed("  │ ", text)
}

// prefixed returns text with the prefix before each line, and a line break after the last.
func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
}

// Excerpt returns a problem's source line with a caret under its column, or "" if the line is not known.
func Excerpt(problem domain.Diagnostic) string {
	if problem.SourceLine == "" {
		return ""
	}
	line := []rune(strings.ReplaceAll(problem.SourceLine, "\t", " "))
	column := min(max(problem.Column-1, 0), len(line))
	before := display.Literal(string(line[max(column-excerptReach, 0):column]))
	after := display.Literal(string(line[column:min(column+excerptReach, len(line))]))
	return fmt.Sprintf("%5d | %s%s\n      | %*s^\n", problem.Line, before, after, displaywidth.String(before), "")
}

// Lines turns a step's output into plain lines. It holds a line back until it ends, so that those of other steps stay apart.
type Lines struct {
	To io.Writer
	// Prefix starts each line. With one, a very long line is broken into several.
	Prefix string
	held   []byte
	// open is set while the last line that was written has no end.
	open bool
}

func (l *Lines) Write(data []byte) (int, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if end > 0 {
		end += len(l.held)
	}
	l.held = append(l.held, data...)
	if end == 0 && len(l.held) > maxHeldLine {
		// The line is too long to hold. Its last character stays behind, because it may be incomplete.
		end = len(l.held) - 1
		for end > len(l.held)-utf8.UTFMax && !utf8.RuneStart(l.held[end]) {
			end--
		}
	}
	return len(data), l.release(end)
}

// Close ends the last line.
func (l *Lines) Close() error {
	if len(l.held) == 0 && !l.open {
		return nil
	}
	_, err := l.Write([]byte("\n"))
	return err
}

// release writes the first end bytes of what is held.
func (l *Lines) release(end int) error {
	if end == 0 {
		return nil
	}
	text := display.Plain(string(l.held[:end]))
	l.held = slices.Delete(l.held, 0, end)
	if l.Prefix != "" {
		text = prefixed(l.Prefix, text)
	}
	l.open = !strings.HasSuffix(text, "\n")
	_, err := io.WriteString(l.To, text)
	return err
}

// CopyStream writes all that a step wrote to one descriptor, from its result or its log file.
func CopyStream(to io.Writer, stored *runs.Service, runID string, stream run.Stream) error {
	if stream.Log == "" {
		_, err := io.WriteString(to, string(stream.Text))
		return err
	}
	log, err := stored.OpenLog(runID, stream.Log)
	if err != nil {
		return err
	}
	defer log.Close()
	if slices.Contains(stream.Secrets, "") {
		_, err = io.Copy(to, secret.Unescaped(log))
	} else {
		_, err = io.Copy(to, log)
	}
	return err
}
