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
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// maxStreams bounds the event streams that one connection has open.
const maxStreams = 256

var errUnread = errors.New("the client does not read its stream")

// routes sorts an agent's frames into the streams of an HTTP connection.
type routes struct {
	link
	ordered bool
	// first takes the response to initialize. It is nil afterwards, and belongs to the agent's writer.
	first chan []byte

	mu sync.Mutex
	// streams has one for each session, and the connection's under "". Frames wait in them for a reader.
	streams map[string]*queue
	reading map[string]bool
	// replies holds the stream for the response to each of the client's requests, and asked the session of each of ours.
	replies, asked map[string]string
}

func (s *Server) post(w http.ResponseWriter, r *http.Request) {
	frame, status, reason := readFrame(w, r)
	if frame == nil {
		http.Error(w, reason, status)
		return
	}
	id, method := gjson.GetBytes(frame, "id"), gjson.GetBytes(frame, "method").Str
	if method == "initialize" {
		if r.Header.Get(connectionHeader) != "" || id.Type == gjson.Null {
			http.Error(w, "initialize needs an id, and opens a new connection", http.StatusBadRequest)
		} else {
			s.initialize(w, r, frame)
		}
		return
	}
	c := s.find(w, r)
	if c == nil {
		return
	}
	switch {
	case !c.routes.expect(id, method, gjson.GetBytes(frame, "params.sessionId").Str, r.Header.Get(sessionHeader)):
		http.Error(w, sessionHeader+" must name the message's session", http.StatusBadRequest)
	case c.inbox.put(frame) != nil:
		http.Error(w, "the connection has ended", http.StatusNotFound)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

// readFrame returns a request's body as one line, or why it is refused.
func readFrame(w http.ResponseWriter, r *http.Request) (frame []byte, status int, reason string) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != jsonType {
		return nil, http.StatusUnsupportedMediaType, "Content-Type must be " + jsonType
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	body = bytes.TrimSpace(body)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return nil, http.StatusRequestEntityTooLarge, "the body is past the limit of 16 MiB"
	case err != nil:
		return nil, http.StatusRequestTimeout, "the body did not arrive"
	case !json.Valid(body):
		return nil, http.StatusBadRequest, "the body is not JSON"
	case body[0] == '[':
		return nil, http.StatusNotImplemented, "ACP does not use batches"
	case body[0] != '{':
		return nil, http.StatusBadRequest, "the body is not a JSON-RPC message"
	}
	return flatten(body), 0, ""
}

func (s *Server) initialize(w http.ResponseWriter, r *http.Request, frame []byte) {
	first := make(chan []byte, 1)
	c := s.open(w, func(c *connection) {
		c.routes = &routes{
			link: c.link, ordered: r.Header.Get(orderedHeader) != "", first: first,
			streams: map[string]*queue{}, reading: map[string]bool{}, replies: map[string]string{}, asked: map[string]string{},
		}
	})
	if c == nil {
		return
	}
	c.inbox.offer(frame)
	go func() {
		defer s.finish(c)
		defer time.AfterFunc(c.patience, func() { c.routes.requireReader("") }).Stop()
		s.Agent(c.ctx, c.inbox, &lineWriter{send: c.routes.send})
	}()
	select {
	case response := <-first:
		if c.routes.ordered {
			w.Header().Set(orderedHeader, "1")
		}
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(response)
	case <-c.ctx.Done():
		http.Error(w, "the agent did not answer initialize", http.StatusServiceUnavailable)
	case <-r.Context().Done():
		c.end(io.EOF)
	}
}

// idKey is the same for all the ways to spell an id.
func idKey(id gjson.Result) string {
	if id.Type == gjson.String {
		return `"` + id.Str
	}
	return id.Raw
}

// expect notes where the response to a client's frame goes, and reports whether its session header fits.
func (r *routes) expect(id gjson.Result, method, session, header string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if method == "" {
		session = r.asked[idKey(id)]
	}
	if session != "" && session != header {
		return false
	}
	if method == "" {
		delete(r.asked, idKey(id))
	} else if id.Type != gjson.Null && header != "" && method != "session/load" && !r.ordered {
		r.replies[idKey(id)] = header
	}
	return true
}

func (r *routes) send(frame []byte) error {
	if r.first != nil && !gjson.GetBytes(frame, "method").Exists() {
		r.first <- bytes.Clone(frame)
		r.first = nil
		return nil
	}
	session := ""
	if !r.ordered {
		session = r.streamOf(frame)
	}
	r.mu.Lock()
	stream := r.stream(session)
	taken := stream.offer(frame)
	r.mu.Unlock()
	if taken {
		return context.Cause(r.ctx)
	}
	defer time.AfterFunc(r.patience, func() { r.requireReader(session) }).Stop()
	return stream.put(frame)
}

func (r *routes) streamOf(frame []byte) string {
	session := gjson.GetBytes(frame, "params.sessionId").Str
	if bytes.HasPrefix(frame, []byte(`{"jsonrpc":"2.0","method":"session/update"`)) {
		return session // This spares the most common frame a search to its end.
	}
	id := idKey(gjson.GetBytes(frame, "id"))
	r.mu.Lock()
	defer r.mu.Unlock()
	if !gjson.GetBytes(frame, "method").Exists() {
		defer delete(r.replies, id)
		return r.replies[id]
	}
	if id != "" && session != "" {
		r.asked[id] = session
	}
	return session
}

// stream needs mu.
func (r *routes) stream(session string) *queue {
	if r.streams[session] == nil {
		r.streams[session] = newQueue(r.ctx)
	}
	return r.streams[session]
}

func (r *routes) requireReader(session string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.reading[session] {
		r.end(errUnread)
	}
}

// claim gives a stream to its one reader. A session need not be known, since a client listens before it loads one.
func (r *routes) claim(session string) (stream *queue, status int, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading[session] {
		return nil, http.StatusConflict, "this stream has a reader already"
	}
	if len(r.reading) >= maxStreams {
		return nil, http.StatusTooManyRequests, "this connection has as many streams open as it may"
	}
	r.reading[session] = true
	return r.stream(session), 0, ""
}

func (r *routes) release(session string, stream *queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.reading, session)
	if stream.unused() {
		delete(r.streams, session)
	}
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), eventsType) {
		http.Error(w, "Accept must list "+eventsType, http.StatusNotAcceptable)
		return
	}
	c := s.find(w, r)
	if c == nil {
		return
	}
	session := r.Header.Get(sessionHeader)
	stream, status, reason := c.routes.claim(session)
	if stream == nil {
		http.Error(w, reason, status)
		return
	}
	defer c.routes.release(session, stream)
	w.Header().Set("Content-Type", eventsType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	// Frames are never sent twice, so a connection that may have lost some must not go on.
	if err := c.writeEvents(r.Context(), w, stream); err != nil || session == "" {
		c.end(io.EOF)
	}
}

// writeEvents sends a stream's frames until the reader leaves or the connection ends.
func (c *connection) writeEvents(reader context.Context, w http.ResponseWriter, stream *queue) error {
	control := http.NewResponseController(w)
	out := pacedWriter{w, control.SetWriteDeadline, c.patience}
	keepAlive := time.NewTicker(c.patience / 3)
	defer keepAlive.Stop()
	var events []byte
	for {
		ended := c.ctx.Err() != nil
		for line := range bytes.Lines(stream.take()) {
			events = append(append(append(events, "data: "...), line...), '\n')
		}
		_, err := out.Write(events)
		if err = cmp.Or(err, control.Flush()); err != nil || ended {
			return err
		}
		if events = events[:0]; cap(events) > 4*queueLimit {
			events = nil
		}
		select {
		case <-stream.filled:
		case <-c.ctx.Done():
		case <-keepAlive.C:
			events = []byte(":\n\n")
		case <-reader.Done():
			return nil
		}
	}
}
