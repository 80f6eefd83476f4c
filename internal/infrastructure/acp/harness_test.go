package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"awf/internal/awftest"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/ports"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	madeUpSecret = "hunter2-hunter2"
	zed          = `{"_meta":{"terminal_output":true}}`
	plain        = `{}`
	permission   = "session/request_permission"
)

// server is one awf process, with the real engine and adapters and scripted coding agents.
type server struct {
	Options
	t       *testing.T
	fixture *awftest.Fixture
	// scripts holds what the agent does for a prompt, by the prompt's last line.
	scripts scripts
	log     awftest.LockedBuffer
}

func newServer(t *testing.T) *server {
	s := &server{t: t, fixture: awftest.New(t, "API_KEY="+madeUpSecret)}
	s.Options = Options{Version: "test", delay: time.Hour, Logger: slog.New(slog.NewTextHandler(&s.log, nil))}
	s.Sessions = s.fixture.Sessions()
	s.Sessions.Confine = AnyDirectory
	s.fixture.Agent.Answer = func(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (string, error) {
		if script := s.scripts[request.Prompt[strings.LastIndexByte(request.Prompt, '\n')+1:]]; script != nil {
			return "ok", script(ctx, listener)
		}
		return "ok", nil
	}
	return s
}

// lastRequest returns the latest request that an agent got.
func (s *server) lastRequest() run.AgentRequest {
	requests := s.fixture.Agent.Requests()
	require.NotEmpty(s.t, requests)
	return requests[len(requests)-1]
}

// tell gives a listener updates as the ACP client would.
func tell(listener ports.AgentListener, updates ...string) {
	for _, raw := range updates {
		u := gjson.Parse(raw)
		listener.Update(run.AgentUpdate{
			Kind: u.Get("sessionUpdate").Str, Text: u.Get("content.text").Str, ToolID: u.Get("toolCallId").Str,
			Title: u.Get("title").Str, Status: u.Get("status").Str, Raw: json.RawMessage(raw),
		})
	}
}

// editor is a connection to the server. At the test's end, all that awf sent is held to the protocol's rules.
type editor struct {
	acptest.Editor
	t     *testing.T
	agent *Agent
	wire  acptest.Recording
	ended chan error
	stop  context.CancelFunc
}

// attach starts the agent. It also returns the agent's output, for a test that reads it without the editor.
func (s *server) attach() (*editor, io.ReadCloser) {
	in, toAgent := io.Pipe()
	fromAgent, out := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	e := &editor{t: s.t, ended: make(chan error, 1), stop: stop}
	e.Peer = acptest.NewPeer(s.t, fromAgent, toAgent)
	options := s.Options
	options.Tap = e.wire.Tap
	e.agent = connect(in, out, options)
	go func() {
		e.ended <- e.agent.serve(ctx)
		close(e.ended)
		out.Close()
	}()
	s.t.Cleanup(func() {
		toAgent.Close()
		assert.NoError(s.t, <-e.ended)
		stop()
		e.wire.Audit(s.t, madeUpSecret, options.Sessions.Outlive)
	})
	return e, fromAgent
}

func (s *server) dial() *editor {
	e, _ := s.attach()
	return e
}

func (s *server) initialize(capabilities string) *editor {
	e := s.dial()
	e.Call("initialize", `{"protocolVersion":1,"clientCapabilities":`+capabilities+`}`)
	return e
}

func (s *server) open(capabilities string) *editor {
	e := s.initialize(capabilities)
	e.Session = e.Call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, s.fixture.Dir)).Result("sessionId")
	return e
}

func (s *server) load(capabilities, session string) (*editor, acptest.Exchange) {
	e := s.initialize(capabilities)
	e.Session = session
	return e, e.Call("session/load", fmt.Sprintf(`{"sessionId":"$S","cwd":%q}`, s.fixture.Dir))
}
