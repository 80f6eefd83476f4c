package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// maxStreams bounds the event streams that one connection has open.
const maxStreams = 256

// routes sorts an agent's frames into the streams of an HTTP connection.
type routes struct {
	link
	ordered bool
	// first takes the response to initialize. It is nil afterwards, and belongs to the agent's writer.
	first chan []byte
	// streams has one for each session, and the connection's under "".
	streams table[*stream]
	readers atomic.Int64
	// replies holds the stream for the response to each of the client's requests, and asked the session of each of ours.
	replies, asked table[string]
}

// stream is where frames wait for their one reader.
type stream struct {
	*queue
	claimed atomic.Bool
}

func (s *Server) post(w http.ResponseWriter, r *http.Request) *refusal {
	frame, refused := readFrame(w, r)
	if refused != nil {
		return refused
	}
	e := readEnvelope(frame)
	if e.method == "initialize" {
		if r.Header.Get(connectionHeader) != "" || e.id == "" {
			return &refusal{http.StatusBadRequest, "initialize needs an id, and opens a new connection"}
		}
		return s.initialize(w, r, frame)
	}
	switch c, refused := s.find(r); {
	case refused != nil:
		return refused
	case !c.routes.expect(e, r.Header.Get(sessionHeader)):
		return &refusal{http.StatusBadRequest, sessionHeader + " must name the message's session"}
	case c.inbox.put(frame) != nil:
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
	c, first := s.newConnection(), make(chan []byte, 1)
	c.routes = &routes{link: c.link, ordered: r.Header.Get(orderedHeader) != "", first: first}
	if refused := s.register(w, c); refused != nil {
		return refused
	}
	_ = c.inbox.put(frame) // The end of the link is answered below.
	go func() {
		defer s.finish(c)
		defer time.AfterFunc(c.patience, c.routes.requireReader).Stop()
		s.Agent(c.ctx, c.inbox, c.routes)
	}()
	select {
	case response := <-first:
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

// expect notes where the response to a client's frame goes, and reports whether its session header fits.
func (r *routes) expect(e envelope, header string) bool {
	if e.isResponse() {
		e.session = r.asked.take(e.id)
	}
	fits := e.session == "" || e.session == header
	switch {
	case !fits && e.isResponse():
		r.asked.add(e.id, e.session)
	case fits && e.isRequest() && e.method != "session/load" && !r.ordered:
		r.replies.add(e.id, header)
	}
	return fits
}

// Write takes the agent's frames.
func (r *routes) Write(lines []byte) (int, error) {
	if r.ordered && r.first == nil {
		return len(lines), r.stream("").put(bytes.TrimSpace(lines))
	}
	return frameWriter(r.send).Write(lines)
}

func (r *routes) send(frame []byte) error {
	if r.first != nil && readEnvelope(frame).isResponse() {
		r.first <- bytes.Clone(frame)
		r.first = nil
		return nil
	}
	if r.ordered {
		return r.stream("").put(frame)
	}
	e := readEnvelope(frame)
	if e.isResponse() {
		e.session = r.replies.take(e.id)
	} else if e.isRequest() {
		r.asked.add(e.id, e.session)
	}
	return r.stream(e.session).put(frame)
}

// stream takes any session, since a client listens before it loads one.
func (r *routes) stream(session string) *stream {
	return r.streams.obtain(session, func() *stream { return &stream{queue: newQueue(r.ctx)} })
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
		_ = control.SetWriteDeadline(time.Now().Add(c.patience)) // If this fails, so does the write.
		_, err := w.Write(events)
		return cmp.Or(err, control.Flush())
	}
	err := write(nil)
	for keepAlive := time.Tick(c.patience / 3); err == nil; {
		select {
		case lines := <-stream.batch:
			err = write(asEvents(lines))
		case <-keepAlive:
			err = write([]byte(":\n\n"))
		case <-c.ctx.Done():
			return write(asEvents(stream.take()))
		case <-reader.Done():
			return nil
		}
	}
	return err
}

func asEvents(lines []byte) []byte {
	events := make([]byte, 0, len(lines)+len(lines)/8)
	for line := range bytes.Lines(lines) {
		events = append(append(append(events, "data: "...), line...), '\n')
	}
	return events
}
