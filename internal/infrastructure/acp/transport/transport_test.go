package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/domain"
)

const (
	token = "made-up"
	hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}`
)

func update(i int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","n":%d}}`, i)
}

func result(id string) string { return `{"jsonrpc":"2.0","id":` + id + `,"result":{}}` }

// counter sends as many updates as a request's params.n, and then answers it.
func counter(_ context.Context, in io.Reader, out io.Writer) {
	for lines := bufio.NewScanner(in); lines.Scan(); {
		for i := range int(gjson.Get(lines.Text(), "params.n").Int()) {
			if _, err := fmt.Fprintln(out, update(i)); err != nil {
				return
			}
		}
		fmt.Fprintln(out, result(gjson.Get(lines.Text(), "id").Raw))
	}
}

// start runs a server, and returns its address and a channel that tells of each connection's end.
func start(t *testing.T, s *Server, certificates ...tls.Certificate) (string, <-chan struct{}) {
	ended := make(chan struct{}, 100)
	s.Token, s.Agent = token, func(ctx context.Context, in io.Reader, out io.Writer) {
		counter(ctx, in, out)
		ended <- struct{}{}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	done := make(chan error)
	go func() { done <- s.Run(t.Context(), listener, certificates, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() { assert.NoError(t, <-done) })
	return listener.Addr().String(), ended
}

type peer struct {
	io.ReadWriteCloser
	*bufio.Scanner
}

func (p peer) next() string {
	p.Scan()
	return p.Text()
}

func greet(t *testing.T, url string, idleTimeout time.Duration) peer {
	stream, err := dial(t.Context(), url, token, idleTimeout)
	require.NoError(t, err)
	t.Cleanup(func() { _ = stream.Close() })
	p := peer{stream, bufio.NewScanner(stream)}
	fmt.Fprintln(p, hello)
	require.JSONEq(t, result("0"), p.next())
	return p
}

type reply struct {
	status, version int
	header          http.Header
	lines           *bufio.Scanner
}

func (r reply) event() string {
	for r.lines.Scan() && !strings.HasPrefix(r.lines.Text(), "data: ") { //nolint:revive // It only skips.
	}
	return strings.TrimPrefix(r.lines.Text(), "data: ")
}

// ask sends a request that is right, but for the given pairs of header and value.
func ask(t *testing.T, client *http.Client, method, url, body string, headers ...string) reply {
	request, _ := http.NewRequestWithContext(t.Context(), method, url+Path, strings.NewReader(body))
	headers = append([]string{"Authorization", "Bearer " + token, "Content-Type", jsonType, "Accept", eventsType}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return reply{response.StatusCode, response.ProtoMajor, response.Header, bufio.NewScanner(response.Body)}
}

func eachScheme(t *testing.T, test func(t *testing.T, scheme string)) {
	t.Parallel()
	for _, scheme := range []string{"http", "ws"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			test(t, scheme+"://")
		})
	}
}

func TestAReplayComesWholeAndBeforeItsResponse(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		address, ended := start(t, &Server{})
		p := greet(t, scheme+address, defaultIdleTimeout)
		fmt.Fprintln(p, `{"jsonrpc":"2.0","id":1,"method":"session/load","params":{"sessionId":"s","n":20000}}`)
		for i := range 20000 {
			require.Equal(t, update(i), p.next())
		}
		assert.Equal(t, result("1"), p.next())
		require.NoError(t, p.Close())
		<-ended
	})
}

func TestFramesGoToTheirStreamsOnEveryVersionOfHTTP(t *testing.T) {
	t.Parallel()
	secure := httptest.NewUnstartedServer(nil)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	defer secure.Close()
	plain, _ := start(t, &Server{})
	encrypted, _ := start(t, &Server{}, secure.TLS.Certificates...)
	h2c := &http.Transport{Protocols: new(http.Protocols)}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	for _, c := range []struct {
		client  *http.Client
		url     string
		version int
	}{{&http.Client{}, "http://" + plain, 1}, {&http.Client{Transport: h2c}, "http://" + plain, 2}, {secure.Client(), "https://" + encrypted, 2}} {
		opened := ask(t, c.client, "POST", c.url, hello)
		require.Equal(t, c.version, opened.version)
		both := []string{connectionHeader, opened.header.Get(connectionHeader), sessionHeader, "s"}
		for id, method := range []string{"session/load", "session/prompt"} {
			frame := fmt.Sprintf("{\"id\":%d,\r\n\"method\":%q,\n\"params\":{\"sessionId\":\"s\",\"n\":1}}", id+1, method)
			require.Equal(t, 202, ask(t, c.client, "POST", c.url, frame, both...).status)
		}
		assert.Equal(t, result("1"), ask(t, c.client, "GET", c.url, "", both[:2]...).event())
		session := ask(t, c.client, "GET", c.url, "", both...)
		assert.Equal(t, []string{update(0), update(0), result("2")}, []string{session.event(), session.event(), session.event()})
		assert.Equal(t, 409, ask(t, c.client, "GET", c.url, "", both...).status)
		assert.Equal(t, 202, ask(t, c.client, "DELETE", c.url, "", both[:2]...).status)
		assert.Equal(t, 404, ask(t, c.client, "DELETE", c.url, "", both[:2]...).status)
		assert.Empty(t, session.event())
	}
}

func TestEachWrongRequestGetsItsStatus(t *testing.T) {
	t.Parallel()
	address, _ := start(t, &Server{Origins: []string{"https://app.test"}, limit: 1})
	url, client := "http://"+address, &http.Client{}
	id := ask(t, client, "POST", url, hello, "Authorization", "", "Cookie", tokenCookie+"="+token).header.Get(connectionHeader)
	const prompt = `{"id":1,"method":"session/prompt","params":{"sessionId":"s"}}`
	for i, c := range []struct {
		status       int
		method, body string
		headers      []string
	}{
		{401, "POST", hello, []string{"Authorization", ""}},
		{401, "POST", hello, []string{"Authorization", "Bearer " + token + "x"}},
		{401, "GET", "", []string{"Authorization", "", "Cookie", tokenCookie + "=wrong", "Upgrade", "websocket"}},
		{401, "DELETE", "", []string{"Authorization", "", connectionHeader, id}},
		{401, "POST", hello, []string{"Authorization", "", "Origin", "https://app.test"}},
		{403, "POST", hello, []string{"Origin", "https://app.test:8"}},
		{403, "OPTIONS", "", []string{"Origin", "null"}},
		{204, "OPTIONS", "", []string{"Authorization", "", "Origin", "https://app.test"}},
		{405, "PUT", hello, nil},
		{415, "POST", hello, []string{"Content-Type", "text/plain"}},
		{400, "POST", "{", nil},
		{400, "POST", "", nil},
		{501, "POST", "[" + hello + "]", nil},
		{413, "POST", strings.Repeat(" ", maxBody+1), nil},
		{400, "POST", hello, []string{connectionHeader, id}},
		{400, "POST", prompt, nil},
		{404, "POST", prompt, []string{connectionHeader, "other"}},
		{400, "POST", prompt, []string{connectionHeader, id}},
		{400, "POST", prompt, []string{connectionHeader, id, sessionHeader, "other"}},
		{406, "GET", "", []string{connectionHeader, id, "Accept", jsonType}},
		{400, "DELETE", "", nil},
		{503, "POST", hello, nil},
	} {
		assert.Equal(t, c.status, ask(t, client, c.method, url, c.body, c.headers...).status, "case %d", i)
	}
}

func TestARefusedFrameGetsAnErrorWithAValidID(t *testing.T) {
	address, _ := start(t, &Server{})
	p := greet(t, "http://"+address, defaultIdleTimeout)
	for id, want := range map[string]string{`7`: `7`, `"a"`: `"a"`, `7x`: `null`, `{"a":1}`: `null`, `true`: `null`} {
		fmt.Fprintf(p, `{"method":"m","id":%s,torn`+"\n", id)
		refusal := p.next()
		assert.True(t, gjson.Valid(refusal), refusal)
		assert.Equal(t, want, gjson.Get(refusal, "id").Raw)
	}
}

func TestAConnectionHasABoundedNumberOfStreams(t *testing.T) {
	t.Parallel()
	address, _ := start(t, &Server{})
	h2c := &http.Transport{Protocols: new(http.Protocols)}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	url, client := "http://"+address, &http.Client{Transport: h2c}
	id := ask(t, client, "POST", url, hello).header.Get(connectionHeader)
	for i := range maxStreams {
		require.Equal(t, 200, ask(t, client, "GET", url, "", connectionHeader, id, sessionHeader, fmt.Sprint(i)).status)
	}
	assert.Equal(t, 429, ask(t, client, "GET", url, "", connectionHeader, id, sessionHeader, "more").status)
}

func TestASocketHasAnIDAndMustBeginWithInitialize(t *testing.T) {
	t.Parallel()
	address, _ := start(t, &Server{})
	socket, response, err := websocket.Dial(t.Context(), "ws://"+address+Path, //nolint:bodyclose // The library closes it.
		&websocket.DialOptions{HTTPHeader: http.Header{"Cookie": {tokenCookie + "=" + token}}})
	require.NoError(t, err)
	assert.Len(t, response.Header.Get(connectionHeader), 26)
	require.NoError(t, socket.Write(t.Context(), websocket.MessageBinary, []byte(hello)))
	require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(update(0))))
	_, _, err = socket.Read(t.Context())
	assert.Equal(t, websocket.StatusProtocolError, websocket.CloseStatus(err))
}

func TestAClientThatStopsReadingIsDroppedWhileAnIdleOneStays(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		const short = 2 * time.Second
		address, ended := start(t, &Server{idleTimeout: short})
		idle, deaf := greet(t, scheme+address, short), greet(t, scheme+address, time.Hour)
		fmt.Fprintln(deaf, `{"id":1,"method":"flood","params":{"n":1000000000}}`)
		<-ended
		fmt.Fprintln(idle, `{"id":1,"method":"ping"}`)
		assert.Equal(t, result("1"), idle.next())
	})
}

func TestAConnectionThatNobodyListensToEnds(t *testing.T) {
	t.Parallel()
	address, ended := start(t, &Server{idleTimeout: time.Second})
	id := ask(t, &http.Client{}, "POST", "http://"+address, hello).header.Get(connectionHeader)
	<-ended
	assert.Equal(t, 404, ask(t, &http.Client{}, "GET", "http://"+address, "", connectionHeader, id).status)
}

func TestASilentServerIsNoticed(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set(connectionHeader, "c")
			w.Header().Set(orderedHeader, "1")
			switch {
			case r.Header.Get("Upgrade") != "":
				socket, _ := websocket.Accept(w, r, nil)
				defer func() { _ = socket.CloseNow() }()
				_ = socket.Write(t.Context(), websocket.MessageText, []byte("{\"jsonrpc\":\"2.0\",\n\"id\":0,\r\n\"result\":{}}"))
				<-t.Context().Done()
			case r.Method == http.MethodPost:
				http.SetCookie(w, &http.Cookie{Name: "node", Value: "7"})
				fmt.Fprint(w, "{\"jsonrpc\":\"2.0\",\n\"id\":0,\n\"result\":{}}\n")
			case r.Method == http.MethodGet && r.Header.Get(connectionHeader) != "":
				assert.Equal(t, "node=7", r.Header.Get("Cookie"))
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		}))
		t.Cleanup(server.Close)
		p := greet(t, scheme+server.Listener.Addr().String(), time.Second)
		assert.Empty(t, p.next())
		assert.ErrorContains(t, p.Err(), "silent")
	})
}

func TestATokenGoesOnlyWhereItIsSafe(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		address, _ := start(t, &Server{})
		_, err := Dial(t.Context(), scheme+address, "wrong")
		assert.Equal(t, domain.NotSignedIn, domain.KindOf(err))

		redirect := httptest.NewServer(http.RedirectHandler("http://"+address+Path, http.StatusTemporaryRedirect))
		defer redirect.Close()
		_, err = Dial(t.Context(), scheme+redirect.Listener.Addr().String(), token)
		assert.ErrorContains(t, err, "redirects are not followed")

		_, err = parseURL(scheme+"far.test", token)
		assert.ErrorContains(t, err, "unencrypted")
	})
}

func TestEventsMayHaveSeveralLinesAndATornOneIsDropped(t *testing.T) {
	var frames []string
	err := readEvents(strings.NewReader(": hi\r\n\r\nevent: message\r\ndata: {\"a\":\r\ndata:1}\r\n\r\ndata: {\"b\":2}\n"), func(frame []byte) error {
		frames = append(frames, string(frame))
		return nil
	})
	assert.NoError(t, err)
	assert.Equal(t, []string{`{"a":1}`}, frames)
}
