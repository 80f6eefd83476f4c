// Package transport carries ACP frames over Streamable HTTP and WebSocket. To its users, either is a stream of lines.
package transport

import (
	"bytes"
	"context"
	"io"
	"net/netip"
	"strings"
	"time"

	"awf/internal/domain"
)

// Path is where a server listens.
const Path = "/acp"

const (
	connectionHeader = "Acp-Connection-Id"
	sessionHeader    = "Acp-Session-Id"
	// orderedHeader, if both sides send it with initialize, puts every frame on the connection's stream, in the order written.
	orderedHeader = "Awf-Ordered"
	jsonType      = "application/json"
	eventsType    = "text/event-stream"

	// patience is how long a peer may be silent, or leave its frames unread. Keep-alives go out three times as often.
	patience = 45 * time.Second
)

// IsLoopback reports whether a host name or address stands for this machine alone.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// flatten turns the line breaks of a frame, which in JSON are white space, into spaces.
func flatten(frame []byte) []byte {
	for _, lineBreak := range []byte{'\n', '\r'} {
		for at := bytes.IndexByte(frame, lineBreak); at >= 0 && at < len(frame); at++ {
			if frame[at] == lineBreak {
				frame[at] = ' '
			}
		}
	}
	return frame
}

// lineWriter calls send with each line that is not blank, however the writes are cut. The line is valid during the call.
type lineWriter struct {
	send    func(frame []byte) error
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if line[len(line)-1] != '\n' {
			w.partial = append(w.partial, line...)
			break
		}
		if w.partial != nil {
			line, w.partial = append(w.partial, line...), nil
		}
		if frame := bytes.TrimSpace(line); len(frame) > 0 {
			if err := w.send(frame); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

// link is the life of one connection, and the frames that have come in on it.
type link struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	patience time.Duration
	inbox    *queue
}

func newLink(ctx context.Context, patience time.Duration) link {
	ctx, end := context.WithCancelCause(ctx)
	return link{ctx, end, patience, newQueue(ctx)}
}

// watchdog ends a link whose peer stays silent while we listen.
type watchdog struct {
	*time.Timer
	patience time.Duration
}

func (l link) watchdog() watchdog {
	return watchdog{time.AfterFunc(l.patience, func() {
		l.end(domain.Errorf(domain.AgentExited, "the other side has been silent for %v", l.patience))
	}), l.patience}
}

func (w watchdog) heard() { w.Reset(w.patience) }

// watchedReader counts only the time spent inside Read as silence.
type watchedReader struct {
	io.Reader
	watchdog
}

func (r watchedReader) Read(into []byte) (int, error) {
	r.heard()
	defer r.Stop()
	return r.Reader.Read(into)
}
