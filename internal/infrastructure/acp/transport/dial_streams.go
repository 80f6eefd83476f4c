package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// replayQuiet is how long the sessions' streams must rest before a load's response, which may overtake its replay, is passed on.
const replayQuiet = 50 * time.Millisecond

// streams is the client's side of Streamable HTTP.
type streams struct {
	*client
	ordered bool
	// lastEvent is when a session's stream last delivered a frame, and delivering counts those that wait for the reader.
	lastEvent, delivering atomic.Int64

	mu         sync.Mutex
	connection string
	listening  map[string]func() error
	// asked holds the session of each request from the server, and loads the ids of our session/load requests.
	asked map[string]string
	loads map[string]bool
}

// openStreams checks the address and the token with a request that opens nothing. The connection begins with initialize.
func (c *client) openStreams(ctx context.Context) error {
	s := &streams{client: c, listening: map[string]func() error{}, asked: map[string]string{}, loads: map[string]bool{}}
	response, err := s.request(ctx, http.MethodGet, "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status >= 300 && status != http.StatusBadRequest && status != http.StatusMethodNotAllowed {
		return c.refusal(response)
	}
	c.out.send, c.goodbye = s.post, s.delete
	return nil
}

func (s *streams) connectionID() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connection
}

func (s *streams) request(ctx context.Context, method, session string, frame []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url.String(), bytes.NewReader(bytes.Clone(frame)))
	if err != nil {
		return nil, err
	}
	request.Header = s.header.Clone()
	if id := s.connectionID(); id != "" {
		request.Header.Set(connectionHeader, id)
	} else {
		request.Header.Set(orderedHeader, "1")
	}
	if session != "" {
		request.Header.Set(sessionHeader, session)
	}
	if method == http.MethodPost {
		request.Header.Set("Content-Type", jsonType)
	} else {
		request.Header.Set("Accept", eventsType)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, cmp.Or(context.Cause(s.ctx), s.unreachable(err))
	}
	return response, nil
}

func (s *streams) post(frame []byte) error {
	head := gjson.GetManyBytes(frame, "id", "method", "params.sessionId")
	id, method, session := head[0].Raw, head[1].Str, head[2].Str
	s.mu.Lock()
	if method == "" {
		session = s.asked[id]
		delete(s.asked, id)
	} else if method == "session/load" && !s.ordered {
		s.loads[id] = true
	}
	s.mu.Unlock()
	if session != "" && !s.ordered {
		if err := s.listen(session); err != nil {
			return err
		}
	}
	response, err := s.request(s.ctx, http.MethodPost, session, frame)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK && s.connectionID() == "":
		return s.opened(response)
	case status/100 == 2:
		return nil
	case status != http.StatusBadRequest && status != http.StatusRequestEntityTooLarge && status != http.StatusNotImplemented:
		return s.refusal(response)
	case id != "" && method == "":
		return s.refusal(response) // The server would wait for this answer for ever.
	}
	// The server refuses this frame alone, as an agent on stdio would with an error.
	message, _ := json.Marshal(s.refusal(response).Error())
	return s.inbox.put(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32600,"message":%s}}`, cmp.Or(id, "null"), message))
}

// opened takes the response to initialize.
func (s *streams) opened(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReceived))
	if err != nil {
		return s.unreachable(err)
	}
	s.mu.Lock()
	s.connection, s.ordered = response.Header.Get(connectionHeader), response.Header.Get(orderedHeader) != ""
	s.mu.Unlock()
	if err := s.inbox.put(flatten(body)); err != nil {
		return err
	}
	return s.listen("")
}

func (s *streams) delete() {
	if s.connectionID() == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	if response, err := s.request(ctx, http.MethodDelete, "", nil); err == nil {
		_ = response.Body.Close()
	}
}

// listen returns once the stream of a session, or for "" that of the connection, is open.
func (s *streams) listen(session string) error {
	s.mu.Lock()
	open := s.listening[session]
	if open == nil {
		open = sync.OnceValue(func() error { return s.openStream(session) })
		s.listening[session] = open
	}
	s.mu.Unlock()
	return open()
}

func (s *streams) openStream(session string) error {
	response, err := s.request(s.ctx, http.MethodGet, session, nil) //nolint:bodyclose // Its reader closes it.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		if session == "" || response.StatusCode != http.StatusNotFound {
			return s.refusal(response)
		}
		s.forget(session) // The server will know the session once it has loaded it.
		return nil
	}
	go func() {
		defer response.Body.Close()
		var body io.Reader = response.Body
		if s.ordered { // Other servers need not send keep-alives. Those of TCP and HTTP/2 watch them.
			body = watchedReader{body, s.watchdog()}
		}
		err := readEvents(body, func(frame []byte) error { return s.receive(session, frame) })
		if err == nil && session != "" {
			s.forget(session)
			return
		}
		s.end(s.unreachable(cmp.Or(err, io.EOF)))
	}()
	return nil
}

func (s *streams) forget(session string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listening, session)
}

func (s *streams) receive(stream string, frame []byte) error {
	if stream != "" {
		s.delivering.Add(1)
		defer s.delivering.Add(-1)
		defer func() { s.lastEvent.Store(time.Now().UnixNano()) }()
	}
	id := gjson.GetBytes(frame, "id").Raw
	switch {
	case id == "":
	case gjson.GetBytes(frame, "method").Exists():
		s.mu.Lock()
		s.asked[id] = cmp.Or(gjson.GetBytes(frame, "params.sessionId").Str, stream)
		s.mu.Unlock()
	case !s.ordered:
		s.mu.Lock()
		load := s.loads[id]
		delete(s.loads, id)
		s.mu.Unlock()
		for seen := int64(-1); load && stream == "" && s.ctx.Err() == nil && (seen != s.lastEvent.Load() || s.delivering.Load() > 0); {
			seen = s.lastEvent.Load()
			time.Sleep(replayQuiet)
		}
		if err := s.inbox.put(frame); err != nil {
			return err
		}
		if session := gjson.GetBytes(frame, "result.sessionId").Str; session != "" {
			return s.listen(session)
		}
		return nil
	}
	return s.inbox.put(frame)
}

// readEvents calls receive with the data of each server-sent event, as one line.
func readEvents(body io.Reader, receive func(frame []byte) error) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 32<<10), maxReceived)
	var data []byte
	for lines.Scan() {
		if more, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			if data = append(data, more...); len(data) > maxReceived {
				return bufio.ErrTooLong
			}
		} else if frame := bytes.TrimSpace(data); len(lines.Bytes()) == 0 && len(frame) > 0 {
			if err := receive(frame); err != nil {
				return err
			}
			data = data[:0]
		}
	}
	return lines.Err()
}
