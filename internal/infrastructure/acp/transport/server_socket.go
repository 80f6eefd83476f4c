package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"

	"github.com/coder/websocket"
)

var errNotInitialize = errors.New("the first message must be initialize")

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request) *refusal {
	c := s.newConnection()
	if refused := s.register(w, c); refused != nil {
		return refused
	}
	defer s.finish(c)
	watchdog := c.watchdog()
	defer watchdog.Stop()
	hijacked := &hijackRecorder{ResponseWriter: w}
	socket, err := websocket.Accept(hijacked, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // The origin has been checked.
		OnPingReceived:     watchdog.onPing,
		OnPongReceived:     watchdog.onPong,
	})
	if err != nil {
		return nil // Accept has answered.
	}
	socket.SetReadLimit(maxBody)
	context.AfterFunc(c.ctx, func() { _ = hijacked.conn.Close() })
	initializeTimer := time.AfterFunc(c.idleTimeout, func() { c.end(errNotInitialize) })
	go func() {
		defer func() { _ = socket.CloseNow() }()
		defer initializeTimer.Stop()
		err := c.readSocket(socket, watchdog, func(frame []byte) error {
			if initializeTimer.Stop() && jsonrpc.ParseLenient(frame).Method != "initialize" {
				return errNotInitialize
			}
			return c.inbox.Put(frame)
		})
		if errors.Is(err, errNotInitialize) {
			_ = socket.Close(websocket.StatusProtocolError, err.Error())
		}
		c.end(io.EOF)
	}()
	send := func(frame []byte) error { return socket.Write(context.Background(), websocket.MessageText, frame) }
	s.Agent(c.ctx, c.inbox, frameWriter(send))
	_ = socket.Close(websocket.StatusGoingAway, "")
	return nil
}

// hijackRecorder keeps the network connection that the WebSocket library takes over.
// Closing that ends a blocked write at once, also while the library waits for the peer to confirm a close.
type hijackRecorder struct {
	http.ResponseWriter
	conn net.Conn
}

// Hijack implements http.Hijacker.
func (h *hijackRecorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	h.conn = conn
	return conn, buffers, err
}
