// Package acptest lets a test play an editor or an agent frame by frame, and check the frames that it gets.
package acptest

import (
	"bufio"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	// frameTimeout is how long a peer waits for a frame before it fails the test.
	frameTimeout = time.Minute
	// maxUnread is how many frames a peer reads ahead of the test.
	maxUnread = 1 << 16
)

// Peer is one end of a connection. It reads nothing until the test first waits for a frame, and from then on it reads ahead.
type Peer struct {
	// WriteCloser leads to the other end. Closing it ends that end's input.
	io.WriteCloser

	t      testing.TB
	frames func() <-chan string
}

// NewPeer returns a peer that reads from in and writes to out.
func NewPeer(t testing.TB, in io.Reader, out io.WriteCloser) *Peer {
	return &Peer{WriteCloser: out, t: t, frames: sync.OnceValue(func() <-chan string { return readFrames(in) })}
}

// Pipe returns a peer, and the other end of its connection.
func Pipe(t testing.TB) (*Peer, net.Conn) {
	near, far := net.Pipe()
	require.NoError(t, near.SetWriteDeadline(time.Now().Add(frameTimeout)))
	return NewPeer(t, near, near), far
}

func readFrames(in io.Reader) <-chan string {
	frames := make(chan string, maxUnread)
	go func() {
		defer close(frames)
		lines := bufio.NewReader(in)
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			frames <- strings.TrimSuffix(line, "\n")
		}
	}()
	return frames
}

// Send sends frames in one write.
func (p *Peer) Send(frames ...string) {
	p.t.Helper()
	_, err := io.WriteString(p, strings.Join(frames, "\n")+"\n")
	require.NoError(p.t, err)
}

// Answer sends the result of a request.
func (p *Peer) Answer(request gjson.Result, result string) {
	p.t.Helper()
	p.Send(Response(request.Get("id").Raw, result))
}

// next returns the next frame, or false at the end of the input.
func (p *Peer) next(awaited string) (frame string, open bool) {
	p.t.Helper()
	select {
	case frame, open = <-p.frames():
	case <-time.After(frameTimeout):
		require.FailNow(p.t, "no frame came", "awaiting %s", awaited)
	}
	return frame, open
}

// Expect returns the next frame, which must contain text.
func (p *Peer) Expect(text string) gjson.Result {
	p.t.Helper()
	frame, open := p.next(text)
	require.True(p.t, open, "the input ended before %s", text)
	require.Contains(p.t, frame, text)
	return gjson.Parse(frame)
}

// ExpectExactly requires the next frames to be these, byte for byte.
func (p *Peer) ExpectExactly(frames ...string) {
	p.t.Helper()
	for _, want := range frames {
		frame, _ := p.next(want)
		require.Equal(p.t, want, frame)
	}
}

// ExpectEnd requires the input to end before another frame comes.
func (p *Peer) ExpectEnd() {
	p.t.Helper()
	frame, open := p.next("the end of the input")
	require.False(p.t, open, frame)
}
