package transport

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"
)

const (
	methods = "GET, POST, DELETE"

	maxBody        = 16 << 20
	maxConnections = 512
	// maxSockets leaves room for the several TCP connections that a client needs on HTTP/1.1.
	maxSockets    = 8 * maxConnections
	headerTimeout = 10 * time.Second
	shutdownGrace = 3 * time.Second
)

// Server puts an agent on the network. Set its fields before Run.
type Server struct {
	// Token is what every client must show. If it is empty, nobody gets in.
	Token string
	// Origins lists the web pages that may connect, each as scheme://host[:port].
	Origins []string
	// Agent serves one connection until in ends. Its writes fail, and ctx ends, once the client is gone.
	Agent func(ctx context.Context, in io.Reader, out io.Writer)

	// idleTimeout and limit replace the defaults unless they are zero.
	idleTimeout time.Duration
	limit       int

	mu          sync.Mutex
	connections map[string]*connection
	closed      bool
	agents      sync.WaitGroup
}

// connection is the server's side of one client's link.
type connection struct {
	link
	id string
	// input lasts as long as the client may send.
	input context.Context
	// endInput ends only the agent's input, so that its last frames still get out. Ending the link drops them.
	endInput context.CancelCauseFunc
	// routes is nil for a WebSocket.
	routes *routes
}

// Run serves HTTP/1.1 and HTTP/2, over TLS if there is a certificate, until ctx ends. Then it lets each agent finish.
func (s *Server) Run(ctx context.Context, listener net.Listener, certificates []tls.Certificate, log *slog.Logger) error {
	s.connections = map[string]*connection{}
	var sockets atomic.Int64
	server := &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:      defaultIdleTimeout,
			WriteByteTimeout:     defaultIdleTimeout,
			MaxConcurrentStreams: 2 * maxStreams,
		},
		TLSConfig: &tls.Config{Certificates: certificates},
		ErrorLog:  slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ConnState: func(socket net.Conn, state http.ConnState) {
			if state == http.StateNew && sockets.Add(1) > maxSockets {
				_ = socket.Close()
			} else if state == http.StateClosed || state == http.StateHijacked {
				sockets.Add(-1)
			}
		},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	failed := make(chan error, 1)
	go func() {
		if len(certificates) > 0 {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	s.mu.Lock()
	s.closed = true
	for _, c := range s.connections {
		c.endInput(io.EOF)
		context.AfterFunc(grace, func() { c.end(io.EOF) })
	}
	s.mu.Unlock()
	_ = server.Shutdown(grace) // What is left after the grace is closed below.
	s.agents.Wait()
	return cmp.Or(err, server.Close())
}

// refusal is the answer to a request that is not served.
type refusal struct {
	status int
	reason string
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(cmp.Or(s.idleTimeout, defaultIdleTimeout)))
	}
	if refused := s.serve(w, r); refused != nil {
		http.Error(w, refused.reason, refused.status)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) *refusal {
	fromPage := r.Header.Values("Origin") != nil
	switch {
	case fromPage && !s.allowOrigin(w, r):
		return &refusal{http.StatusForbidden, "this origin is not listed with --allow-origin"}
	case fromPage && r.Method == http.MethodOptions: // A browser sends no credentials with its preflight.
		answerPreflight(w, r)
		return nil
	case !s.hasValidToken(r):
		w.Header().Set("WWW-Authenticate", `Bearer realm="awf"`)
		w.Header().Set("Connection", "close")
		return &refusal{http.StatusUnauthorized, "the bearer token is missing or wrong"}
	case r.URL.Path != Path:
		return &refusal{http.StatusNotFound, "the agent is at " + Path}
	case r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return s.upgrade(w, r)
	case r.Method == http.MethodGet:
		return s.events(w, r)
	case r.Method == http.MethodPost:
		return s.post(w, r)
	case r.Method == http.MethodDelete:
		return s.delete(w, r)
	}
	w.Header().Set("Allow", methods)
	return &refusal{http.StatusMethodNotAllowed, "use one of " + methods}
}

func (s *Server) newConnection() *connection {
	c := &connection{link: newLink(cmp.Or(s.idleTimeout, defaultIdleTimeout)), id: rand.Text()}
	c.input, c.endInput = context.WithCancelCause(c.ctx)
	c.inbox = jsonrpc.NewQueue(c.input, queueLimit)
	return c
}

// register adds a connection, which must then be passed to finish.
func (s *Server) register(w http.ResponseWriter, c *connection) *refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.connections) >= cmp.Or(s.limit, maxConnections) {
		w.Header().Set("Retry-After", "5")
		return &refusal{http.StatusServiceUnavailable, "the server is shutting down, or has as many connections as it takes"}
	}
	s.connections[c.id] = c
	s.agents.Add(1)
	w.Header().Set(connectionHeader, c.id)
	return nil
}

func (s *Server) finish(c *connection) {
	c.end(io.EOF)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, c.id)
	s.agents.Done()
}

// find returns the request's HTTP connection.
func (s *Server) find(r *http.Request) (*connection, *refusal) {
	id := r.Header.Get(connectionHeader)
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.connections[id]
	switch {
	case id == "":
		return nil, &refusal{http.StatusBadRequest, connectionHeader + " is missing; POST initialize to get one"}
	case c == nil || c.routes == nil || c.input.Err() != nil:
		return nil, &refusal{http.StatusNotFound, "no such connection; initialize again, then load the session"}
	}
	return c, nil
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) *refusal {
	c, refused := s.find(r)
	if refused == nil {
		c.endInput(io.EOF)
		time.AfterFunc(closeTimeout, func() { c.end(io.EOF) })
		w.WriteHeader(http.StatusAccepted)
	}
	return refused
}
