package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/transport"
)

const (
	token = "a-token-for-the-benchmark-alone"
	// patience is how long a connection may live. It turns a hang into a failure.
	patience = 3 * time.Minute
)

// client plays an editor, in raw frames.
type client struct {
	out     io.Writer
	frames  *bufio.Scanner
	id      int
	session string
	// heard holds the frames that have come since the last request.
	heard bytes.Buffer
}

func (l *lab) newClient(in io.ReadCloser, out io.Writer) *client {
	alarm := time.AfterFunc(patience, func() { _ = in.Close() })
	l.later(func() { alarm.Reset(0) })
	c := &client{out: out, frames: bufio.NewScanner(in)}
	c.frames.Buffer(make([]byte, 64<<10), 16<<20)
	return c
}

// stdio starts an agent, and connects to it.
func (l *lab) stdio(argv ...string) (*client, *exec.Cmd) {
	agent := l.command(argv...)
	c := l.newClient(must(agent.StdoutPipe()), must(agent.StdinPipe()))
	l.start(agent)
	return c, agent
}

// listen starts a server whose last argument is a free address on loopback, and waits until it is there.
func (l *lab) listen(argv ...string) (address string, server *exec.Cmd) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address = free.Addr().String()
	check(free.Close())
	server = l.command(append(argv, address)...)
	l.start(server)
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			check(connection.Close())
			return address, server
		}
		expect(time.Since(start) < 20*time.Second, "%q does not listen: %v", argv, err)
	}
}

func (l *lab) dial(url string) *client {
	connection := must(transport.Dial(context.Background(), url, token))
	return l.newClient(connection, connection)
}

// open initializes the connection, and starts a session.
func (c *client) open(dir string) *client {
	c.times("initialize", `{"protocolVersion":1,"clientCapabilities":{}}`, "protocolVersion")
	c.request("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, dir))
	c.session = c.response().Get("sessionId").Str
	return c
}

func (c *client) request(method, params string) {
	c.id++
	c.heard.Reset()
	must(fmt.Fprintf(c.out, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.id, method, params))
}

func (c *client) next() []byte {
	if !c.frames.Scan() {
		expect(false, "the agent's output ended (%v) after:\n%s", c.frames.Err(), c.tail())
	}
	c.heard.Write(c.frames.Bytes())
	c.heard.WriteByte('\n')
	return c.frames.Bytes()
}

func (c *client) tail() []byte { return c.heard.Bytes()[max(c.heard.Len()-2000, 0):] }

// await reads until a frame has text in it.
func (c *client) await(text string) {
	for frame := c.heard.Bytes(); !bytes.Contains(frame, []byte(text)); {
		frame = c.next()
	}
}

// response reads up to the result of the last request. It allows whatever it is asked on the way.
func (c *client) response() gjson.Result {
	for {
		frame := c.next()
		switch gjson.GetBytes(frame, "method").Str {
		case "session/update":
		case "session/request_permission":
			must(fmt.Fprintf(c.out, `{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":%s}}}`+"\n",
				gjson.GetBytes(frame, "id").Raw, gjson.GetBytes(frame, `params.options.#(kind=="allow_once").optionId`).Raw))
		default:
			result := gjson.GetBytes(frame, "result")
			expect(result.Exists() && gjson.GetBytes(frame, "id").Int() == int64(c.id), "request %d got %s", c.id, frame)
			return result
		}
	}
}

// times returns how long a request takes. Its updates or its result must have want in them.
func (c *client) times(method, params, want string) time.Duration {
	start := time.Now()
	c.request(method, params)
	c.response()
	took := time.Since(start)
	expect(bytes.Contains(c.heard.Bytes(), []byte(want)), "%s should give %q, but gave:\n%s", method, want, c.tail())
	return took
}

func (c *client) prompt(text string) string {
	return fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, c.session, text)
}

func (c *client) prompts(text, want string) side {
	return func() time.Duration { return c.times("session/prompt", c.prompt(text), want) }
}
