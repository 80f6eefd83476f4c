package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"awf/internal/domain"
	"awf/internal/text/display"
)

const (
	// maxReceived bounds a frame from a server.
	maxReceived = 32 << 20
	dialTimeout = 15 * time.Second
)

// Dial connects to an agent at an http, https, ws or wss URL, whose path defaults to /acp. Frames are read and written
// as lines, and the first must be initialize. ctx bounds only the connecting. The error's kind is BadUsage for a URL that
// cannot work, NotSignedIn for a refused token, and AgentExited for a server that is out of reach.
func Dial(ctx context.Context, url, token string) (io.ReadWriteCloser, error) {
	return dial(ctx, url, token, defaultIdleTimeout)
}

// client is one connection to a server.
type client struct {
	link
	url    *url.URL
	header http.Header
	http   *http.Client

	out frameWriter
	// sendClose tells the server that the connection is over.
	sendClose func()
	closing   sync.Once
}

func dial(ctx context.Context, address, token string, idleTimeout time.Duration) (io.ReadWriteCloser, error) {
	target, err := parseURL(address, token)
	if err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil) // It never fails.
	c := &client{link: newLink(idleTimeout), url: target, header: http.Header{}, sendClose: func() {}}
	c.http = &http.Client{
		Jar:           jar,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
			ResponseHeaderTimeout: idleTimeout,
			DisableCompression:    true,
			ForceAttemptHTTP2:     true,
			HTTP2:                 &http.HTTP2Config{SendPingTimeout: idleTimeout / 3},
		},
	}
	if token != "" {
		c.header.Set("Authorization", "Bearer "+token)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if target.Scheme == "ws" || target.Scheme == "wss" {
		err = c.openSocket(ctx)
	} else {
		err = c.openStreams(ctx)
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func parseURL(address, token string) (*url.URL, error) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, target.Scheme) {
		return nil, domain.Errorf(domain.BadUsage, "an agent's URL starts with https://, wss://, http:// or ws://, and names a host")
	}
	inClear := target.Scheme == "http" || target.Scheme == "ws"
	if inClear && (token != "" || target.User != nil) && !IsLoopback(target.Hostname()) {
		return nil, domain.Errorf(domain.BadUsage,
			"the token would travel to %s unencrypted; use %ss://, or a tunnel to localhost", target.Host, target.Scheme)
	}
	if target.Path == "" || target.Path == "/" {
		target.Path = Path
	}
	return target, nil
}

func (c *client) openSocket(ctx context.Context) error {
	watchdog := c.watchdog()
	socket, response, err := websocket.Dial(ctx, c.url.String(), &websocket.DialOptions{ //nolint:bodyclose // The library closes it.
		HTTPClient: c.http, HTTPHeader: c.header, OnPingReceived: watchdog.onPing, OnPongReceived: watchdog.onPong,
	})
	if err != nil {
		watchdog.Stop()
		if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
			return c.refusal(response)
		}
		return c.unreachable(err)
	}
	socket.SetReadLimit(maxReceived)
	context.AfterFunc(c.ctx, func() { _ = socket.CloseNow() })
	c.out = func(frame []byte) error {
		return c.unreachable(socket.Write(context.Background(), websocket.MessageText, frame))
	}
	c.sendClose = func() {
		defer time.AfterFunc(closeTimeout, func() { c.end(io.EOF) }).Stop()
		go func() { c.end(cmp.Or(socket.Close(websocket.StatusNormalClosure, ""), io.EOF)) }()
		<-c.ctx.Done()
	}
	go func() { c.end(c.unreachable(c.readSocket(socket, watchdog, c.inbox.Put))) }()
	return nil
}

func (c *client) Read(into []byte) (int, error) { return c.inbox.Read(into) }

func (c *client) Write(data []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	n, err := c.out.Write(data)
	if err != nil {
		c.end(err)
	}
	return n, err
}

// Close tells the server, if it is still there, and ends every Read and Write.
func (c *client) Close() error {
	c.closing.Do(func() {
		c.sendClose()
		c.end(io.EOF)
		c.http.CloseIdleConnections()
	})
	return nil
}

// unreachable classifies an error of the network. The URL is left out of it, as its query may hold a secret.
func (c *client) unreachable(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, known := errors.AsType[*domain.Error](err); known || err == nil || err == io.EOF { //nolint:errorlint // Only an unwrapped io.EOF is a clean end.
		return err
	}
	return domain.Errorf(domain.AgentExited, "no connection to %s: %v", c.url.Host, err)
}

// refusal turns a response with an unexpected status into an error.
func (c *client) refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	kind, reason := domain.ProtocolFault, display.OneLine(string(body), 200)
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		kind, reason = domain.NotSignedIn, "the token is missing or wrong"
	case status/100 == 3:
		kind, reason = domain.BadUsage, "redirects are not followed; give the final URL"
	case status/100 == 5 || status == http.StatusTooManyRequests:
		kind = domain.AgentExited
	}
	return domain.Errorf(kind, "%s answered %s: %s", c.url.Host, response.Status, reason)
}
