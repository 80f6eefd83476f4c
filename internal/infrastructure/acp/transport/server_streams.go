package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// maxStreams bounds the event streams that one connection has open.
const maxStreams = 256

// routes sorts an agent's frames into the streams of an HTTP connection.
type routes struct {
	link
	ordered bool
	// initialized takes the response to initialize. It is nil afterwards, and belongs to the agent's writer.
	initialized chan []byte
	// streams has one for each session, and the connection's under "".
	streams bySession[*stream]
	readers atomic.Int64
	// clientRequests holds the stream for each response of the agent, and agentRequests the session of each of its requests.
	clientRequests, agentRequests jsonrpc.Pending[string]
}

// stream is where frames wait for their one reader.
type stream struct {
	*jsonrpc.Queue
	claimed atomic.Bool
}

func (s *Server) post(w http.ResponseWriter, r *http.Request) *refusal {
	frame, refused := readFrame(w, r)
	if refused != nil {
		return refused
	}
	message := jsonrpc.ParseLenient(frame)
	if message.Method == "initialize" {
		if r.Header.Get(connectionHeader) != "" || message.ID == nil {
			return &refusal{http.StatusBadRequest, "initialize needs an id, and opens a new connection"}
		}
		return s.initialize(w, r, frame)
	}
	switch c, refused := s.find(r); {
	case refused != nil:
		return refused
	case !c.routes.noteClientMessage(message, r.Header.Get(sessionHeader)):
		return &refusal{http.StatusBadRequest, sessionHeader + " must name the message's session"}
	case c.inbox.Put(frame) != nil:
		return &refusal{http.StatusNotFound, "the connection has ended"}
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

// readFrame returns a request's body as one line.
func readFrame(w http.ResponseWriter, r *http.Request) ([]byte, *refusal) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != jsonType {
		return nil, &refusal{http.StatusUnsupportedMediaType, "Content-Type must be " + jsonType}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	body = bytes.TrimSpace(body)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return nil, &refusal{http.StatusRequestEntityTooLarge, "the body is past the limit of 16 MiB"}
	case err != nil:
		return nil, &refusal{http.StatusRequestTimeout, "the body did not arrive"}
	case !json.Valid(body):
		return nil, &refusal{http.StatusBadRequest, "the body is not JSON"}
	case body[0] == '[':
		return nil, &refusal{http.StatusNotImplemented, "ACP does not use batches"}
	case body[0] != '{':
		return nil, &refusal{http.StatusBadRequest, "the body is not a JSON-RPC message"}
	}
	return flatten(body), nil
}

func (s *Server) initialize(w http.ResponseWriter, r *http.Request, frame []byte) *refusal {
	c := s.newConnection()
	initialized := make(chan []byte, 1)
	c.routes = &routes{link: c.link, ordered: r.Header.Get(orderedHeader) != "", initialized: initialized}
	if refused := s.register(w, c); refused != nil {
		return refused
	}
	_ = c.inbox.Put(frame) // If the link has ended, the select below says so.
	go func() {
		defer s.finish(c)
		defer time.AfterFunc(c.idleTimeout, c.routes.requireReader).Stop()
		s.Agent(c.ctx, c.inbox, frameWriter(c.routes.send))
	}()
	select {
	case response := <-initialized:
		if c.routes.ordered {
			w.Header().Set(orderedHeader, "1")
		}
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(response)
	case <-c.ctx.Done():
		return &refusal{http.StatusServiceUnavailable, "the agent did not answer initialize"}
	case <-r.Context().Done():
		c.end(io.EOF)
	}
	return nil
}

// noteClientMessage reports whether the session header fits a client's message.
// For a request, it notes the stream on which the response must go.
func (r *routes) noteClientMessage(message jsonrpc.Message, header string) bool {
	session := sessionOf(message.Params)
	if message.IsResponse() {
		session, _ = r.agentRequests.Take(message.ID)
	}
	fits := session == "" || session == header
	switch {
	case !fits && message.IsResponse():
		r.agentRequests.Add(message.ID, session) // The client may try again.
	case fits && message.IsRequest() && message.Method != "session/load" && !r.ordered:
		r.clientRequests.Add(message.ID, header)
	}
	return fits
}

// send puts a frame of the agent on the stream where the client expects it.
func (r *routes) send(frame []byte) error {
	if r.initialized != nil && jsonrpc.ParseLenient(frame).IsResponse() {
		r.initialized <- bytes.Clone(frame)
		r.initialized = nil
		return nil
	}
	if r.ordered {
		return r.stream("").Put(frame)
	}
	message := jsonrpc.ParseLenient(frame)
	session := sessionOf(message.Params)
	if message.IsResponse() {
		session, _ = r.clientRequests.Take(message.ID)
	} else if message.IsRequest() {
		r.agentRequests.Add(message.ID, session)
	}
	return r.stream(session).Put(frame)
}

// stream returns a session's stream. The session need not exist, since a client listens before it loads one.
func (r *routes) stream(session string) *stream {
	return r.streams.getOrCreate(session, func() *stream { return &stream{Queue: jsonrpc.NewQueue(r.ctx, queueLimit)} })
}

func (r *routes) requireReader() {
	if !r.stream("").claimed.Load() {
		r.end(errors.New("the client does not read its stream"))
	}
}

func (s *Server) events(w http.ResponseWriter, r *http.Request) *refusal {
	if !strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), eventsType) {
		return &refusal{http.StatusNotAcceptable, "Accept must list " + eventsType}
	}
	c, refused := s.find(r)
	if refused != nil {
		return refused
	}
	defer c.routes.readers.Add(-1)
	if c.routes.readers.Add(1) > maxStreams {
		return &refusal{http.StatusTooManyRequests, "this connection has as many streams open as it may"}
	}
	session := r.Header.Get(sessionHeader)
	stream := c.routes.stream(session)
	if stream.claimed.Swap(true) {
		return &refusal{http.StatusConflict, "this stream has a reader already"}
	}
	defer stream.claimed.Store(false)
	w.Header().Set("Content-Type", eventsType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	// Frames are never sent twice, so a connection that may have lost some must not go on.
	if err := c.writeEvents(r.Context(), w, stream); err != nil || session == "" {
		c.end(io.EOF)
	}
	return nil
}

// writeEvents sends a stream's frames until the reader leaves or the connection ends.
func (c *connection) writeEvents(reader context.Context, w http.ResponseWriter, stream *stream) error {
	control := http.NewResponseController(w)
	write := func(events []byte) error {
		_ = control.SetWriteDeadline(time.Now().Add(c.idleTimeout)) // If this fails, so does the write.
		_, err := w.Write(events)
		return cmp.Or(err, control.Flush())
	}
	err := write(nil)
	for keepAlive := time.Tick(c.idleTimeout / 3); err == nil; {
		select {
		case <-stream.Ready():
			err = write(asEvents(stream.Take()))
		case <-keepAlive:
			err = write([]byte(":\n\n"))
		case <-c.ctx.Done():
			return write(asEvents(stream.Take()))
		case <-reader.Done():
			return nil
		}
	}
	return err
}

func asEvents(lines []byte) []byte {
	var events []byte
	for line := range bytes.Lines(lines) {
		events = fmt.Appendf(events, "data: %s\n", line)
	}
	return events
}
