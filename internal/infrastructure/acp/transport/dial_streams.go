package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// replayQuiet is how long the sessions' streams must be quiet for a replay to count as complete.
const replayQuiet = 50 * time.Millisecond

// streams is the client's side of Streamable HTTP.
type streams struct {
	*client
	// connection is nil, and ordered unset, until initialize is answered.
	connection atomic.Pointer[string]
	ordered    bool
	// listening holds a function for each session that opens its stream once.
	listening bySession[func() error]
	// serverRequests holds the session of each request from the server.
	serverRequests jsonrpc.Pending[string]
	// loads holds our session/load requests.
	loads jsonrpc.Pending[struct{}]
	// arrived and delivered count the frames of the sessions' streams.
	arrived, delivered atomic.Int64
}

// openStreams checks the address and the token with a request that opens nothing. The connection begins with initialize.
func (c *client) openStreams(ctx context.Context) error {
	s := &streams{client: c}
	response, err := s.request(ctx, http.MethodGet, "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status >= 300 && status != http.StatusBadRequest && status != http.StatusMethodNotAllowed {
		return c.refusal(response)
	}
	c.out, c.sendClose = s.post, s.delete
	return nil
}

func (s *streams) request(ctx context.Context, method, session string, frame []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url.String(), bytes.NewReader(bytes.Clone(frame)))
	if err != nil {
		return nil, err
	}
	request.Header = s.header.Clone()
	if id := s.connection.Load(); id != nil {
		request.Header.Set(connectionHeader, *id)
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
	message := jsonrpc.ParseLenient(frame)
	session := sessionOf(message.Params)
	if message.IsResponse() {
		session, _ = s.serverRequests.Take(message.ID)
	} else if message.Method == "session/load" && !s.ordered {
		s.loads.Add(message.ID, struct{}{})
	}
	if err := s.listenTo(session); err != nil {
		return err
	}
	response, err := s.request(s.ctx, http.MethodPost, session, frame)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK && s.connection.Load() == nil:
		return s.readInitializeResponse(response)
	case status/100 == 2:
		return nil
	case status != http.StatusBadRequest && status != http.StatusRequestEntityTooLarge && status != http.StatusNotImplemented:
		return s.refusal(response)
	case message.ID != nil && message.IsResponse():
		return s.refusal(response) // The server would wait for this answer for ever.
	}
	// The server refuses this frame alone, as an agent on stdio would with an error.
	return s.inbox.Put(jsonrpc.ErrorResponse(message.ID, jsonrpc.CodeInvalidRequest, s.refusal(response).Error()))
}

// readInitializeResponse notes the id of the connection, and opens its stream.
func (s *streams) readInitializeResponse(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReceived))
	if err != nil {
		return s.unreachable(err)
	}
	s.connection.Store(new(response.Header.Get(connectionHeader)))
	s.ordered = response.Header.Get(orderedHeader) != ""
	if err := s.inbox.Put(flatten(body)); err != nil {
		return err
	}
	return s.openStream("")
}

func (s *streams) delete() {
	if s.connection.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if response, err := s.request(ctx, http.MethodDelete, "", nil); err == nil {
		_ = response.Body.Close()
	}
}

// listenTo returns once a session's stream is open, if it needs one.
func (s *streams) listenTo(session string) error {
	if session == "" || s.ordered {
		return nil
	}
	open := func() error { return s.openStream(session) }
	return s.listening.getOrCreate(session, func() func() error { return sync.OnceValue(open) })()
}

// openStream starts to read the stream of a session, or for "" that of the connection.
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
		s.listening.remove(session) // The server will know the session once it has loaded it.
		return nil
	}
	go func() {
		defer response.Body.Close()
		var body io.Reader = response.Body
		if s.ordered { // Other servers need not send keep-alives. The keep-alives of TCP and HTTP/2 cover those.
			body = watchedReader{body, s.watchdog()}
		}
		err := readEvents(body, func(frame []byte) error { return s.receive(session, frame) })
		if err == nil && session != "" {
			s.listening.remove(session)
			return
		}
		s.end(s.unreachable(cmp.Or(err, io.EOF)))
	}()
	return nil
}

func (s *streams) receive(stream string, frame []byte) error {
	if stream != "" {
		s.arrived.Add(1)
		defer s.delivered.Add(1)
	}
	message := jsonrpc.ParseLenient(frame)
	if message.IsRequest() {
		s.serverRequests.Add(message.ID, cmp.Or(sessionOf(message.Params), stream))
	}
	if !message.IsResponse() {
		return s.inbox.Put(frame)
	}
	if _, isLoad := s.loads.Take(message.ID); isLoad && stream == "" {
		s.awaitReplay()
	}
	if err := s.inbox.Put(frame); err != nil {
		return err
	}
	return s.listenTo(sessionOf(message.Result))
}

// awaitReplay returns once the sessions' streams have been quiet, as the response to a load may overtake its replay.
func (s *streams) awaitReplay() {
	for before := int64(-1); before != s.arrived.Load() && s.ctx.Err() == nil; time.Sleep(replayQuiet) {
		before = s.delivered.Load()
	}
}

// readEvents calls receive with the data of each server-sent event, as one line.
func readEvents(body io.Reader, receive func(frame []byte) error) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 32<<10), maxReceived)
	var data []byte
	for lines.Scan() {
		if more, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(data, more...)
			if len(data) > maxReceived {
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
