package client

import (
	"bytes"
	"context"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/text/display"
)

const (
	// usageWait is how long a program that has printed its usage may still take to answer.
	usageWait = 2 * time.Second
	// slowStart is the time after which the user sees what a program that has not answered has printed.
	slowStart = 5 * time.Second
	// maxStrayLines is how many of the first lines that are no frames are kept, beside the latest.
	maxStrayLines = 10
)

var usageLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^\s*usage(:| of |\s*$)`) })

// strayLines holds what an agent has printed between its frames.
type strayLines struct {
	mu    sync.Mutex
	lines []string
}

func (s *strayLines) add(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines[:min(len(s.lines), maxStrayLines)], line)
}

func (s *strayLines) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.lines, "\n")
}

func (c *connection) skipped(bad *gate.BadFrame) {
	whole := len(bad.Head) == bad.Size // A line that was cut could end inside a secret.
	switch {
	case bad.Garbled:
		c.failGarbled(bad, whole)
	case whole:
		c.stray.add(display.Plain(string(bad.Head)))
	case bad.Oversized:
		if t := c.turn(gjson.GetBytes(bad.Head, "params.sessionId").Str); t != nil {
			t.lose(bad)
		}
	}
}

// failGarbled fails the turn that an unreadable frame names, or else every turn that it may belong to.
func (c *connection) failGarbled(bad *gate.BadFrame, whole bool) {
	open := c.openTurns()
	for _, t := range open {
		if bytes.Contains(bad.Head, []byte(`"`+t.reply.Session.ID+`"`)) {
			open = []*turn{t}
		}
	}
	err := domain.Errorf(domain.ProtocolFault, "%s mixed other output into a frame of %d bytes", c.name, bad.Size)
	if bad.Spread {
		err = domain.Errorf(domain.ProtocolFault, "%s spread a frame over several lines, and ACP takes one frame a line", c.name)
	}
	switch {
	case len(open) > 1: // The bytes may hold another run's secrets.
	case bad.Spread && whole:
		err = domain.Errorf(domain.ProtocolFault, "%s: %s", err.Error(), display.Literal(string(bad.Head)))
	case len(bad.Noise) > 0 && len(bad.Noise) < len(bad.Head):
		err = domain.Errorf(domain.ProtocolFault, "%s printed this before a frame, on its line: %s", c.name, display.Literal(string(bad.Noise)))
	case whole:
		err = domain.Errorf(domain.ProtocolFault, "%s mixed other output into a frame: %s", c.name, display.Literal(string(bad.Head)))
	}
	for _, t := range open {
		t.mu.Lock()
		if !t.over {
			t.fail(err)
		}
		t.mu.Unlock()
	}
}

func (c *connection) stderr() string {
	if c.stream.Child == nil {
		return ""
	}
	return c.stream.Child.StderrTail()
}

// stderrSince returns the end of what the agent has added to its standard error, which is read a little after its frames.
func (c *connection) stderrSince(before string) string {
	if c.stream.Child != nil {
		pause(c.life, quietTime)
	}
	return display.Tail(display.Plain(strings.TrimPrefix(c.stderr(), before)), 10, 8<<10)
}

// printed returns all that the agent has printed beside its frames, as far as it is kept.
func (c *connection) printed() string {
	return strings.TrimSpace(c.stray.String() + "\n" + display.Tail(display.Plain(c.stderr()), 10, 8<<10))
}

// watchStart ends the wait for a program that prints its usage in place of an answer, and shows what a slow one has printed.
func (c *connection) watchStart(ctx context.Context, giveUp context.CancelCauseFunc) {
	began, shown := time.Now(), false
	for pause(ctx, quietTime) {
		if usageLine().MatchString(c.stray.String() + "\n" + display.Plain(c.stderr())) {
			pause(ctx, usageWait)
			giveUp(domain.Errorf(domain.ProtocolFault, "%s printed its usage and does not answer; check that its command starts an ACP agent", c.name))
			return
		}
		if printed := c.printed(); !shown && printed != "" && time.Since(began) >= slowStart {
			shown = true
			select {
			case c.notices <- withQuote(c.name+" has not answered yet; it printed", printed):
			default: // No turn is waiting for the start.
			}
		}
	}
}

// withQuote adds what an agent printed to a message, if it printed anything.
func withQuote(message, printed string) string {
	if strings.TrimSpace(printed) == "" {
		return message
	}
	return message + ":\n" + strings.TrimRight(printed, "\n")
}
