package transport

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/coder/websocket"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/jsonrpc"
)

// link is what the server and the client both keep of a connection: its lifetime, and the frames that have come in.
type link struct {
	ctx         context.Context
	end         context.CancelCauseFunc
	idleTimeout time.Duration
	inbox       *jsonrpc.Queue
}

func newLink(idleTimeout time.Duration) link {
	ctx, end := context.WithCancelCause(context.Background())
	return link{ctx: ctx, end: end, idleTimeout: idleTimeout, inbox: jsonrpc.NewQueue(ctx, queueLimit)}
}

// watchdog ends a link whose peer stays silent while we listen.
type watchdog struct {
	*time.Timer
	idleTimeout time.Duration
}

func (l link) watchdog() watchdog {
	return watchdog{time.AfterFunc(l.idleTimeout, func() {
		l.end(domain.Errorf(domain.AgentExited, "the other side has been silent for %v", l.idleTimeout))
	}), l.idleTimeout}
}

func (w watchdog) restart()                       { w.Reset(w.idleTimeout) }
func (w watchdog) onPong(context.Context, []byte) { w.restart() }

func (w watchdog) onPing(context.Context, []byte) bool {
	w.restart()
	return true
}

// watchedReader counts only the time spent inside Read as silence.
type watchedReader struct {
	io.Reader
	watchdog
}

func (r watchedReader) Read(into []byte) (int, error) {
	r.restart()
	defer r.Stop()
	return r.Reader.Read(into)
}

// readSocket passes each text message to receive and pings the peer, until the link ends.
// The socket's pings and pongs must go to the watchdog.
func (l link) readSocket(socket *websocket.Conn, watchdog watchdog, receive func(frame []byte) error) error {
	defer watchdog.Stop()
	go l.ping(socket)
	for {
		var message bytes.Buffer
		watchdog.restart()
		kind, reader, err := socket.Reader(context.Background())
		if err == nil {
			_, err = message.ReadFrom(watchedReader{reader, watchdog})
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
	}
}

func (l link) ping(socket *websocket.Conn) {
	for ticks := time.Tick(l.idleTimeout / 3); ; {
		select {
		case <-ticks:
			ctx, cancel := context.WithTimeout(l.ctx, l.idleTimeout/3)
			_ = socket.Ping(ctx) // The watchdog notices a missing pong.
			cancel()
		case <-l.ctx.Done():
			return
		}
	}
}
