package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
)

var errNotInitialize = errors.New("the first message must be initialize")

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request) *refusal {
	c := s.newConnection()
	if refused := s.register(w, c); refused != nil {
		return refused
	}
	defer s.finish(c)
	silence := c.watchdog()
	defer silence.Stop()
	wire := &cork{ResponseWriter: w}
	socket, err := websocket.Accept(wire, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // The origin has been checked.
		OnPingReceived:     silence.pinged, OnPongReceived: silence.ponged,
	})
	if err != nil {
		return nil // Accept has answered.
	}
	socket.SetReadLimit(maxBody)
	context.AfterFunc(c.ctx, func() { _ = wire.socket.Close() })
	unused := time.AfterFunc(c.patience, func() { c.end(errNotInitialize) })
	go func() {
		defer func() { _ = socket.CloseNow() }()
		defer unused.Stop()
		err := c.readSocket(socket, silence, func(frame []byte) error {
			if unused.Stop() && readEnvelope(frame).method != "initialize" {
				return errNotInitialize
			}
			return c.inbox.put(frame)
		})
		if errors.Is(err, errNotInitialize) {
			_ = socket.Close(websocket.StatusProtocolError, err.Error())
		}
		c.end(io.EOF)
	}()
	wire.frames = func(frame []byte) error { return socket.Write(context.Background(), websocket.MessageText, frame) }
	s.Agent(c.ctx, c.inbox, writerFunc(wire.writeFrames))
	_ = socket.Close(websocket.StatusGoingAway, "")
	return nil
}

type writerFunc func(data []byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// cork stands between the WebSocket library, which flushes each message, and the socket, so that a batch is one system call.
type cork struct {
	http.ResponseWriter
	socket net.Conn
	frames frameWriter

	mu      sync.Mutex
	out     *bufio.Writer
	holding bool
}

// Hijack implements http.Hijacker.
func (c *cork) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	socket, buffers, err := http.NewResponseController(c.ResponseWriter).Hijack()
	if err == nil {
		c.socket, c.out = socket, bufio.NewWriterSize(socket, 32<<10)
		buffers.Writer.Reset(writerFunc(c.writeWire))
	}
	return socket, buffers, err
}

func (c *cork) writeWire(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.out.Write(data)
	if err == nil && !c.holding {
		err = c.out.Flush()
	}
	return n, err
}

func (c *cork) writeFrames(lines []byte) (int, error) {
	failed := c.hold(true)
	n, err := c.frames.Write(lines)
	return n, errors.Join(failed, err, c.hold(false))
}

func (c *cork) hold(holding bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = holding
	return c.out.Flush()
}
