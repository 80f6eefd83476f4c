package transport

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/coder/websocket"

	"awf/internal/domain"
)

// link is the life of one connection, and the frames that have come in on it.
type link struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	patience time.Duration
	inbox    *queue
}

func newLink(patience time.Duration) link {
	ctx, end := context.WithCancelCause(context.Background())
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

func (w watchdog) heard()                         { w.Reset(w.patience) }
func (w watchdog) ponged(context.Context, []byte) { w.heard() }

func (w watchdog) pinged(context.Context, []byte) bool {
	w.heard()
	return true
}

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

// readSocket passes each text message to receive and pings the peer, until the link ends.
// The socket's pings and pongs must go to the watchdog.
func (l link) readSocket(socket *websocket.Conn, silence watchdog, receive func(frame []byte) error) error {
	defer silence.Stop()
	go l.ping(socket)
	var message bytes.Buffer
	for {
		silence.heard()
		kind, reader, err := socket.Reader(context.Background())
		if err == nil {
			_, err = message.ReadFrom(watchedReader{reader, silence})
		}
		if err == nil && kind == websocket.MessageText {
			err = receive(flatten(message.Bytes()))
		}
		if status := websocket.CloseStatus(err); status == websocket.StatusNormalClosure || status == websocket.StatusGoingAway {
			return io.EOF
		}
		if err != nil {
			return err
		}
		if message.Reset(); message.Cap() > batchLimit {
			message = bytes.Buffer{}
		}
	}
}

func (l link) ping(socket *websocket.Conn) {
	for ticks := time.Tick(l.patience / 3); ; {
		select {
		case <-ticks:
			ctx, cancel := context.WithTimeout(l.ctx, l.patience/3)
			_ = socket.Ping(ctx) // The watchdog judges a missing pong.
			cancel()
		case <-l.ctx.Done():
			return
		}
	}
}
