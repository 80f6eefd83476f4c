package transport

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// tokenCookie carries the token for browsers, which cannot set a WebSocket's headers.
	tokenCookie = "awf_token"

	maxBody        = 16 << 20
	maxConnections = 512
	// maxSockets leaves room for the several TCP connections that a client needs on HTTP/1.1.
	maxSockets    = 8 * maxConnections
	headerTimeout = 10 * time.Second
	shutdownGrace = 3 * time.Second
)

// Server is the http.Handler of an agent. Set its fields before the first request.
type Server struct {
	// Token is what every client must show. If it is empty, nobody gets in.
	Token string
	// Origins lists the web pages that may connect, each as scheme://host[:port].
	Origins []string
	// Agent serves one connection until in ends. Its writes fail, and ctx ends, once the client is gone.
	Agent func(ctx context.Context, in io.Reader, out io.Writer)

	// patience and limit replace the defaults unless they are zero.
	patience time.Duration
	limit    int

	mu          sync.Mutex
	connections map[string]*connection
	closed      bool
	agents      sync.WaitGroup
}

// connection is one client's. The end of its link is abrupt; hangUp ends only the agent's input, so its last frames get out.
type connection struct {
	link
	id     string
	hangUp context.CancelCauseFunc
	// routes is nil for a WebSocket.
	routes *routes
}

// Run serves HTTP/1.1 and HTTP/2, over TLS if there is a certificate, until ctx ends. Then it lets each agent finish.
func (s *Server) Run(ctx context.Context, listener net.Listener, certificates []tls.Certificate, log *slog.Logger) error {
	var sockets atomic.Int64
	server := &http.Server{
		Handler:           s,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: patience, WriteByteTimeout: patience, MaxConcurrentStreams: 2 * maxStreams},
		TLSConfig:         &tls.Config{Certificates: certificates},
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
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
		c.hangUp(io.EOF)
		context.AfterFunc(grace, func() { c.end(io.EOF) })
	}
	s.mu.Unlock()
	_ = server.Shutdown(grace) // What is left after the grace is closed below.
	s.agents.Wait()
	return cmp.Or(err, server.Close())
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(cmp.Or(s.patience, patience)))
	}
	if !s.admit(w, r) {
		return
	}
	switch {
	case r.URL.Path != Path:
		http.Error(w, "the agent is at "+Path, http.StatusNotFound)
	case r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		s.upgrade(w, r)
	case r.Method == http.MethodGet:
		s.stream(w, r)
	case r.Method == http.MethodPost:
		s.post(w, r)
	case r.Method == http.MethodDelete:
		if c := s.find(w, r); c != nil {
			s.remove(c)
			c.hangUp(io.EOF)
			time.AfterFunc(farewellTimeout, func() { c.end(io.EOF) })
			w.WriteHeader(http.StatusAccepted)
		}
	default:
		w.Header().Set("Allow", "GET, POST, DELETE")
		http.Error(w, "use GET, POST or DELETE", http.StatusMethodNotAllowed)
	}
}

// admit checks the origin and the token. If it returns false, it has answered.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	if origins := r.Header.Values("Origin"); origins != nil {
		if !slices.ContainsFunc(s.Origins, func(listed string) bool { return strings.EqualFold(listed, origins[0]) }) {
			http.Error(w, "this origin is not listed with --allow-origin", http.StatusForbidden)
			return false
		}
		header.Set("Vary", "Origin")
		header.Set("Access-Control-Allow-Origin", origins[0])
		header.Set("Access-Control-Allow-Credentials", "true")
		header.Set("Access-Control-Expose-Headers", connectionHeader+", "+orderedHeader)
		if r.Method == http.MethodOptions { // A browser sends no credentials with its preflight.
			header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
			header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			header.Set("Access-Control-Max-Age", "600")
			w.WriteHeader(http.StatusNoContent)
			return false
		}
	}
	var shown string
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		shown = strings.TrimSpace(token)
	} else if cookie, err := r.Cookie(tokenCookie); err == nil {
		shown = cookie.Value
	}
	// Digests are compared, so that the time taken does not tell the token's length either.
	got, want := sha256.Sum256([]byte(shown)), sha256.Sum256([]byte(s.Token))
	if shown == "" || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		header.Set("WWW-Authenticate", `Bearer realm="awf"`)
		header.Set("Connection", "close")
		http.Error(w, "the bearer token is missing or wrong", http.StatusUnauthorized)
		return false
	}
	return true
}

// open registers a connection, which must be passed to finish. If it returns nil, it has answered.
func (s *Server) open(w http.ResponseWriter, prepare func(*connection)) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.connections) >= cmp.Or(s.limit, maxConnections) {
		w.Header().Set("Retry-After", "5")
		http.Error(w, "the server is shutting down, or has as many connections as it takes", http.StatusServiceUnavailable)
		return nil
	}
	c := &connection{link: newLink(context.Background(), cmp.Or(s.patience, patience)), id: rand.Text()}
	c.inbox.ctx, c.hangUp = context.WithCancelCause(c.ctx)
	prepare(c)
	if s.connections == nil {
		s.connections = map[string]*connection{}
	}
	s.connections[c.id] = c
	s.agents.Add(1)
	w.Header().Set(connectionHeader, c.id)
	return c
}

func (s *Server) finish(c *connection) {
	c.end(io.EOF)
	s.remove(c)
	s.agents.Done()
}

func (s *Server) remove(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, c.id)
}

// find returns the request's HTTP connection. If it returns nil, it has answered.
func (s *Server) find(w http.ResponseWriter, r *http.Request) *connection {
	id := r.Header.Get(connectionHeader)
	s.mu.Lock()
	c := s.connections[id]
	s.mu.Unlock()
	switch {
	case id == "":
		http.Error(w, connectionHeader+" is missing; POST initialize to get one", http.StatusBadRequest)
	case c == nil || c.routes == nil || c.ctx.Err() != nil:
		http.Error(w, "no such connection; initialize again, then load the session", http.StatusNotFound)
	default:
		return c
	}
	return nil
}

// pacedWriter fails if the peer takes no piece of a write for a while. A slow peer may take any time over the whole.
type pacedWriter struct {
	out      io.Writer
	deadline func(time.Time) error
	patience time.Duration
}

func (w pacedWriter) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, queueLimit) {
		_ = w.deadline(time.Now().Add(w.patience)) // If this fails, so does the write.
		n, err := w.out.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
