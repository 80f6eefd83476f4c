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
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/text/display"
)

const (
	// usageWait is how long a program that has printed its usage may still take to answer.
	usageWait = 2 * time.Second
	// slowStart is the time after which the user sees what a program that has not answered has printed.
	slowStart = 5 * time.Second
	// maxOtherLines is how many of the first lines of other output are kept. The latest line is kept as well.
	maxOtherLines = 10
)

var usageLine = regexp.MustCompile(`(?im)^\s*usage(:| of |\s*$)`)

// otherOutput holds what an agent has printed between its frames.
type otherOutput struct {
	mu    sync.Mutex
	lines []string
}

func (s *otherOutput) add(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines[:min(len(s.lines), maxOtherLines)], line)
}

func (s *otherOutput) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.lines, "\n")
}

// handleBadFrame handles a line of the agent that the gate could not take as a frame.
func (c *connection) handleBadFrame(bad *jsonrpc.BadFrame) {
	whole := len(bad.Head) == bad.Size // A line that was cut could end inside a secret.
	switch {
	case bad.Garbled:
		c.failGarbled(bad, whole)
	case whole:
		c.otherOutput.add(display.Plain(string(bad.Head)))
	case bad.Oversized:
		// The head is cut off, so only a reader that stops at the wanted member can use it.
		if t := c.openTurn(gjson.GetBytes(bad.Head, "params.sessionId").Str); t != nil {
			t.reportOversized(gjson.GetBytes(bad.Head, "params.update.sessionUpdate").Str, bad)
		}
	}
}

// failGarbled fails the turn that an unreadable frame names, or else every turn that it may belong to.
func (c *connection) failGarbled(bad *jsonrpc.BadFrame, whole bool) {
	open := c.openTurns()
	for _, t := range open {
		if bytes.Contains(bad.Head, []byte(`"`+t.reply.Session.ID+`"`)) {
			open = []*promptTurn{t}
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
		pause(c.lifetime, quietTime)
	}
	return lastLines(strings.TrimPrefix(c.stderr(), before))
}

// printed returns all that the agent has printed beside its frames, as far as it is kept.
func (c *connection) printed() string {
	return strings.TrimSpace(c.otherOutput.String() + "\n" + lastLines(c.stderr()))
}

// watchStart ends the wait for a program that prints its usage in place of an answer, and shows what a slow one has printed.
func (c *connection) watchStart(ctx context.Context, giveUp context.CancelCauseFunc) {
	began, shown := time.Now(), false
	for pause(ctx, quietTime) {
		if usageLine.MatchString(c.otherOutput.String() + "\n" + display.Plain(c.stderr())) {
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

// lastLines returns as much of the end of a program's output as an error message quotes.
func lastLines(output string) string {
	return display.Tail(display.Plain(output), 10, 8<<10)
}

// withQuote adds what an agent printed to a message, if it printed anything.
func withQuote(message, printed string) string {
	if strings.TrimSpace(printed) == "" {
		return message
	}
	return message + ":\n" + strings.TrimRight(printed, "\n")
}
