package transport

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/coder/websocket"
)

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
		if message.Reset(); message.Cap() > queueLimit {
			message = bytes.Buffer{}
		}
	}
}

func (l link) ping(socket *websocket.Conn) {
	ticker := time.NewTicker(l.patience / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			ctx, cancel := context.WithTimeout(l.ctx, l.patience/3)
			_ = socket.Ping(ctx) // The watchdog judges a missing pong.
			cancel()
		case <-l.ctx.Done():
			return
		}
	}
}

func (w watchdog) pinged(context.Context, []byte) bool {
	w.heard()
	return true
}

func (w watchdog) ponged(context.Context, []byte) { w.heard() }
