// Package transport carries ACP frames over Streamable HTTP and WebSocket. To its users, either is a stream of lines,
// written by one goroutine at a time, with whole frames in each Write.
package transport

import (
	"bytes"
	"net/netip"
	"strings"
	"time"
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

	// queueLimit is the number of waiting bytes at which a queue blocks its writers.
	queueLimit = 128 << 10

	// defaultIdleTimeout is how long a peer may be silent, or leave its frames unread.
	// Keep-alives go out three times as often.
	defaultIdleTimeout = 45 * time.Second
	// closeTimeout bounds an orderly close, as the peer may be gone.
	closeTimeout = time.Second
)

// IsLoopback reports whether a host name or address stands for this machine alone.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// flatten turns the line breaks of a frame, which in JSON are white space, into spaces.
func flatten(frame []byte) []byte {
	if bytes.IndexByte(frame, '\n') < 0 && bytes.IndexByte(frame, '\r') < 0 {
		return frame
	}
	return []byte(strings.NewReplacer("\n", " ", "\r", " ").Replace(string(frame)))
}

// frameWriter is called with each line that is not blank. The line is valid during the call.
type frameWriter func(frame []byte) error

func (send frameWriter) Write(lines []byte) (int, error) {
	for line := range bytes.Lines(lines) {
		if frame := bytes.TrimSpace(line); len(frame) > 0 {
			if err := send(frame); err != nil {
				return 0, err
			}
		}
	}
	return len(lines), nil
}
