package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/schema"
	"awf/internal/infrastructure/acp/transport"
)

type object = map[string]any

// tally counts what a site has been through.
type tally struct{ prompts, cancels, crashes, loads, drops, stalls, badFrames, frames atomic.Int64 }

func (t *tally) String() string {
	return fmt.Sprintf("%d prompts, %d cancels, %d agent crashes, %d loads, %d disconnects, %d stalls, %d bad frames; %d valid frames received",
		t.prompts.Load(), t.cancels.Load(), t.crashes.Load(), t.loads.Load(), t.drops.Load(), t.stalls.Load(), t.badFrames.Load(), t.frames.Load())
}

// connection checks every frame that comes in, and matches each response with its request.
type connection struct {
	*site
	stream io.ReadWriteCloser
	// cut, on the network, breaks every socket without a word.
	cut func()
	// deaf is held while the client does not read, and writing while it writes or hangs up.
	deaf, writing sync.Mutex
	dropped       atomic.Bool
	ended         chan struct{}

	mu      sync.Mutex
	lastID  int
	pending map[string]request
	// refusals is how many bad frames await their error, which has no id.
	refusals int
}

type request struct {
	method   string
	response chan gjson.Result
}

// connect returns the connection of a server on stdio, or a new one through a relay that can be cut.
func (s *server) connect() *connection {
	if s.stdio != nil {
		return s.stdio
	}
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	life, cut := context.WithCancel(context.Background())
	context.AfterFunc(life, func() { _ = relay.Close() })
	pump := func(from, to net.Conn) {
		defer context.AfterFunc(life, func() { _ = to.Close() })()
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for near, err := relay.Accept(); err == nil; near, err = relay.Accept() {
			far, err := net.Dial("tcp", s.address)
			must(err)
			go pump(near, far)
			go pump(far, near)
		}
	}()
	stream, err := transport.Dial(life, s.transport+"://"+relay.Addr().String(), s.token)
	must(err)
	c := open(s.site, stream)
	c.cut = cut
	return c
}

func open(s *site, stream io.ReadWriteCloser) *connection {
	c := &connection{site: s, stream: stream, pending: map[string]request{}, ended: make(chan struct{})}
	go c.read()
	c.call("initialize", object{"protocolVersion": 1, "clientCapabilities": object{"_meta": object{"terminal_output": rand.N(2) == 0}}})
	return c
}

func (c *connection) read() {
	defer close(c.ended)
	for in := bufio.NewReader(c.stream); ; {
		c.deaf.Lock()
		c.deaf.Unlock() //nolint:staticcheck // It only waits.
		line, err := in.ReadString('\n')
		if err != nil {
			return
		}
		if err := c.receive(line); err != nil {
			fail("%s: %v in %s", c.transport, err, line)
		}
		c.tally.frames.Add(1)
	}
}

func (c *connection) receive(line string) error {
	frame := gjson.Parse(line)
	id, method, result, failure := frame.Get("id").Raw, frame.Get("method").Str, frame.Get("result"), frame.Get("error")
	switch {
	case !gjson.Valid(line) || frame.Get("jsonrpc").Str != "2.0" || method == "" && result.Exists() == failure.Exists():
		return errors.New("no JSON-RPC message")
	case method != "":
		if id != "" {
			outcome := object{"outcome": "selected", "optionId": frame.Get("params.options.0.optionId").Str}
			go c.send(object{"id": json.RawMessage(id), "result": object{"outcome": outcome}})
		}
		return schema.Params(method, json.RawMessage(frame.Get("params").Raw))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if asked, ok := c.pending[id]; ok {
		delete(c.pending, id)
		if asked.response <- frame; result.Exists() {
			return schema.Result(asked.method, json.RawMessage(result.Raw))
		}
	} else if c.refusals--; id != "null" || c.refusals < 0 {
		return errors.New("a response that nothing awaits")
	}
	return schema.Error(json.RawMessage(failure.Raw))
}

// write reports whether the line went out before the client hung up.
func (c *connection) write(line string) bool {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := io.WriteString(c.stream, line+"\n")
	if err != nil && !c.dropped.Load() {
		fail("%s: cannot write: %v", c.transport, err)
	}
	return err == nil
}

func (c *connection) send(frame object) bool {
	frame["jsonrpc"] = "2.0"
	line, err := json.Marshal(frame)
	must(err)
	return c.write(string(line))
}

// begin sends a request, and returns what waits for its response. There is none only if the client has hung up:
// on stdio before the request, and on the network before the response.
func (c *connection) begin(method string, params object) func() gjson.Result {
	asked := request{method, make(chan gjson.Result, 1)}
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.pending[fmt.Sprint(id)] = asked
	c.mu.Unlock()
	sent := c.send(object{"id": id, "method": method, "params": params})
	return func() gjson.Result {
		select {
		case response := <-asked.response:
			return response
		case <-c.ended:
			if len(asked.response) > 0 {
				return <-asked.response
			} else if !sent || c.dropped.Load() && c.transport != "stdio" {
				return gjson.Result{}
			}
		case <-time.After(patience):
		}
		fail("%s: no response to %s %v", c.transport, method, params)
		return gjson.Result{}
	}
}

// call makes a request that must not be refused.
func (c *connection) call(method string, params object) gjson.Result {
	response := c.begin(method, params)()
	if response.Get("error").Exists() && !c.dropped.Load() {
		fail("%s: %s %v is answered with %s", c.transport, method, params, response.Raw)
	}
	return response.Get("result")
}

// garble sends a frame that awf must refuse, and survive.
func (c *connection) garble(random *rand.Rand) {
	c.tally.badFrames.Add(1)
	lines := []string{`{"jsonrpc":"2.0","method":`, "\xff\xfe", `[]`, `42`, `{"jsonrpc":"2.0"}`, `{"jsonrpc":"2.0","id":{},"method":"session/list"}`}
	requests := []string{"no/such_method", "session/prompt", "session/load", "session/set_mode", "_awf/run"}
	if random.IntN(2) == 0 {
		method := requests[random.IntN(len(requests))]
		if response := c.begin(method, object{"sessionId": 7})(); response.Get("result").Exists() {
			fail("%s: a bad %s is answered with %s", c.transport, method, response.Raw)
		}
		return
	}
	line := lines[random.IntN(len(lines))]
	if random.IntN(20) == 0 {
		line = `{"jsonrpc":"2.0","method":"big","params":"` + strings.Repeat("x", 10<<20) + `"}`
	}
	c.mu.Lock()
	c.refusals++
	c.mu.Unlock()
	c.write(line)
}

// stall stops reading for a while.
func (c *connection) stall(span time.Duration) {
	c.tally.stalls.Add(1)
	c.deaf.Lock()
	time.AfterFunc(span, c.deaf.Unlock)
}

// hangUp closes the client's side, and waits for the server's last frame.
func (c *connection) hangUp(abruptly bool) {
	c.dropped.Store(true)
	if c.cut != nil {
		defer c.cut()
		if abruptly {
			c.cut()
		}
	}
	c.writing.Lock()
	_ = c.stream.Close()
	c.writing.Unlock()
	select {
	case <-c.ended:
	case <-time.After(patience):
		fail("%s: the connection does not end", c.transport)
	}
}

// hasAllRefusals reports whether each bad frame has got its error.
func (c *connection) hasAllRefusals() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refusals == 0
}

// leave ends the use of a connection on which all has been answered. The one of a server on stdio stays open.
func (c *connection) leave() {
	answered := eventually(c.hasAllRefusals)
	if !answered {
		fail("%s: a bad frame was not answered", c.transport)
	}
	if c.cut != nil {
		c.hangUp(false)
	}
}
