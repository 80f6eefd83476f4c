package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"awf/internal/application/engine"
	"awf/internal/application/session"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/schema"
	"awf/internal/infrastructure/evaluation"
	"awf/internal/infrastructure/operations"
	"awf/internal/infrastructure/process"
	"awf/internal/infrastructure/store"
	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	madeUpSecret = "hunter2-hunter2"
	zed          = `{"_meta":{"terminal_output":true}}`
	plain        = `{}`
	patience     = 30 * time.Second
	permission   = "session/request_permission"
)

// server is one awf process, with the real engine and adapters but for coding agents.
type server struct {
	Options
	t      *testing.T
	dir    string
	agents *scriptedAgents
	log    lockedBuffer
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newServer(t *testing.T) *server {
	for _, name := range []string{"HOME", "AWF_CONFIG_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("SHELL", "/bin/sh")
	s := &server{t: t, dir: t.TempDir(), agents: &scriptedAgents{}}
	storage := t.TempDir()
	supervisor, stored, projects := process.NewSupervisor(), store.New(storage), workspace.New(workspace.Settings{Storage: storage})
	s.Options = Options{Version: "test", delay: time.Hour, Logger: slog.New(slog.NewTextHandler(&s.log, nil)), Sessions: &session.Manager{
		Threads: stored.Threads(), Confine: AnyDirectory, Engine: &engine.Engine{
			Projects: func(dir string) ports.Project { return projects.Open(dir) }, Evaluator: evaluation.New(), Shell: supervisor,
			Operations: operations.New(supervisor), Agents: s.agents, Journal: stored.Journal(), Trust: stored.Trust(), Environ: []string{"API_KEY=" + madeUpSecret},
		},
	}}
	t.Cleanup(func() {
		s.Sessions.Shutdown()
		supervisor.Close()
		assert.NoError(t, stored.Close())
	})
	return s
}

func (s *server) write(name, text string) {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o644))
}

// workflow writes one that starts at the first of its states, and has the terminal done.
func (s *server) workflow(name, header string, states ...string) {
	first, _, _ := strings.Cut(states[0], ":")
	s.write(".awf/workflows/"+name+".yaml", fmt.Sprintf("name: %s\n%s\nstates:\n  initial: %s\n  %s\n  done: {type: terminal}\n",
		name, header, first, strings.Join(states, "\n  ")))
}

// scriptedAgents plays the function that a prompt's last line names.
type scriptedAgents struct {
	scripts map[string]func(context.Context, ports.AgentListener) error
	servers []json.RawMessage
	context []json.RawMessage
}

func (*scriptedAgents) Check(run.AgentSpec) error      { return nil }
func (*scriptedAgents) Warm(run.AgentSpec)             {}
func (*scriptedAgents) Release(run.AgentSession, bool) {}

func (a *scriptedAgents) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	reply := run.AgentReply{Text: "ok", Session: &run.AgentSession{Provider: request.Provider, ID: "s"}}
	if script := a.scripts[request.Prompt[strings.LastIndexByte(request.Prompt, '\n')+1:]]; script != nil {
		return reply, script(ctx, listener)
	}
	a.servers, a.context = request.MCPServers, request.Context
	return reply, nil
}

func tell(listener ports.AgentListener, updates ...string) {
	for _, raw := range updates {
		u := gjson.Parse(raw)
		listener.Update(run.AgentUpdate{
			Kind: u.Get("sessionUpdate").Str, Text: u.Get("content.text").Str, ToolID: u.Get("toolCallId").Str,
			Title: u.Get("title").Str, Status: u.Get("status").Str, Raw: json.RawMessage(raw),
		})
	}
}

func chunk(text string) string {
	return fmt.Sprintf(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}`, text)
}

// editor is a connection, driven frame by frame. At the test's end, all that awf sent is held to the protocol's rules.
type editor struct {
	t       *testing.T
	agent   *Agent
	in      io.WriteCloser
	frames  chan gjson.Result
	ended   chan error
	stop    context.CancelFunc
	session string
	lastID  int
	// choices answers permission requests in turn.
	choices []string

	mu   sync.Mutex
	wire []wireFrame
}

type wireFrame struct {
	gjson.Result
	outgoing bool
}

// attach starts the agent, and returns its output for the caller to read.
func (s *server) attach() (*editor, io.ReadCloser) {
	in, toAgent := io.Pipe()
	fromAgent, out := io.Pipe()
	e := &editor{t: s.t, in: toAgent, ended: make(chan error, 1), frames: make(chan gjson.Result, 1<<16)}
	options := s.Options
	options.Tap = func(outgoing bool, frame []byte) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.wire = append(e.wire, wireFrame{gjson.Parse(string(frame)), outgoing})
	}
	var ctx context.Context
	ctx, e.stop = context.WithCancel(context.Background())
	e.agent = connect(in, out, options)
	go func() {
		e.ended <- e.agent.serve(ctx)
		close(e.ended)
		out.Close()
	}()
	s.t.Cleanup(func() {
		toAgent.Close()
		assert.NoError(s.t, <-e.ended)
		e.stop()
		e.audit()
	})
	return e, fromAgent
}

func (s *server) dial() *editor {
	e, out := s.attach()
	go func() {
		defer close(e.frames)
		for frames := jsonrpc.NewReader(out); ; {
			frame, err := frames.Next()
			if err != nil {
				return
			}
			e.frames <- gjson.Parse(string(frame))
		}
	}()
	return e
}

func (s *server) initialize(capabilities string) *editor {
	e := s.dial()
	e.call("initialize", `{"protocolVersion":1,"clientCapabilities":`+capabilities+`}`)
	return e
}

func (s *server) open(capabilities string) *editor {
	e := s.initialize(capabilities)
	e.session = e.call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, s.dir)).result("sessionId")
	return e
}

func (s *server) load(capabilities, session string) (*editor, exchange) {
	e := s.initialize(capabilities)
	e.session = session
	return e, e.call("session/load", fmt.Sprintf(`{"sessionId":"$S","cwd":%q}`, s.dir))
}

// audit validates each frame of awf, and checks that tool calls are announced first and finished within their turn.
func (e *editor) audit() {
	e.mu.Lock()
	defer e.mu.Unlock()
	methods, open := map[string]string{}, map[string]bool{}
	turns, idle := 0, false
	for _, frame := range e.wire {
		id, method := frame.Get("id").Raw, frame.Get("method").Str
		if !frame.outgoing {
			if method != "" {
				methods[id], idle = method, idle && method == "session/cancel"
			}
			if method == "session/prompt" {
				turns++
			}
			continue
		}
		require.True(e.t, json.Valid([]byte(frame.Raw)), frame.Raw)
		require.NotContains(e.t, frame.Raw, madeUpSecret)
		require.False(e.t, idle && method != "", "after a turn's response: %s", frame.Raw)
		update := frame.Get("params.update")
		kind, call := update.Get("sessionUpdate").Str, frame.Get("params.*.toolCallId").Str
		require.NoError(e.t, validate(frame.Result, methods[id]), frame.Raw)
		if call != "" {
			_, known := open[call]
			require.Equal(e.t, kind != "tool_call", known, "announced once, and first: %s", frame.Raw)
			status := update.Get("status").Str
			open[call] = status != completed && status != failed && (status != "" || !known || open[call])
		}
		if method == "" && methods[id] == "session/prompt" && !e.agent.sessions.Outlive {
			turns--
			idle = turns == 0
			for call, unfinished := range open {
				require.False(e.t, idle && unfinished, "left open: %s", call)
			}
		}
	}
}

// validate spares only an agent's update of a kind that no schema knows.
func validate(frame gjson.Result, answers string) error {
	switch method := frame.Get("method").Str; {
	case frame.Get("params.update.sessionUpdate").Str == "from_the_future":
		return nil
	case method != "":
		return schema.Params(method, []byte(frame.Get("params").Raw))
	case frame.Get("error").Exists():
		return schema.Error([]byte(frame.Get("error").Raw))
	}
	return schema.Result(answers, []byte(frame.Get("result").Raw))
}

// frame returns a request with the next id. $S stands for the session.
func (e *editor) frame(method, params string) string {
	e.lastID++
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", e.lastID, method, strings.ReplaceAll(params, "$S", e.session))
}

func (e *editor) promptFrame(text string) string {
	return e.frame("session/prompt", fmt.Sprintf(`{"sessionId":"$S","prompt":[{"type":"text","text":%q}]}`, text))
}

func (e *editor) cancelFrame() string {
	return `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"` + e.session + `"}}` + "\n"
}

func (e *editor) send(frames ...string) {
	_, err := io.WriteString(e.in, strings.Join(frames, ""))
	require.NoError(e.t, err)
}

func (e *editor) call(method, params string) exchange {
	e.t.Helper()
	e.send(e.frame(method, params))
	return e.response()
}

func (e *editor) prompt(text string) exchange {
	e.t.Helper()
	e.send(e.promptFrame(text))
	return e.response()
}

func (e *editor) response() exchange {
	e.t.Helper()
	return e.until(func(frame gjson.Result) bool { return !frame.Get("method").Exists() })
}

func (e *editor) await(text string) exchange {
	e.t.Helper()
	return e.until(func(frame gjson.Result) bool { return strings.Contains(frame.Raw, text) })
}

func selected(option string) string {
	return `"result":{"outcome":{"outcome":"selected","optionId":"` + option + `"}}`
}

func (e *editor) until(last func(gjson.Result) bool) (read exchange) {
	e.t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case frame, ok := <-e.frames:
			require.True(e.t, ok, "the output ended after %v", read)
			if read = append(read, frame); last(frame) {
				return read
			}
			if frame.Get("method").Str == permission {
				require.NotEmpty(e.t, e.choices, frame.Raw)
				e.send(`{"jsonrpc":"2.0","id":` + frame.Get("id").Raw + "," + e.choices[0] + "}\n")
				e.choices = e.choices[1:]
			}
		case <-timeout:
			require.FailNow(e.t, "no such frame came", "%v", read)
		}
	}
}

// exchange is a stretch of awf's frames.
type exchange []gjson.Result

func (x exchange) last() gjson.Result        { return x[len(x)-1] }
func (x exchange) result(path string) string { return x.last().Get("result." + path).String() }
func (x exchange) status() string            { return x.result("_meta.awf.status") }
func (x exchange) code() int                 { return int(x.last().Get("error.code").Int()) }

// all returns a part of each frame that has it.
func (x exchange) all(path string) (found []string) {
	for _, frame := range x {
		if part := frame.Get(path); part.Exists() {
			found = append(found, part.String())
		}
	}
	return found
}

func (x exchange) updates(kinds ...string) exchange {
	return slices.DeleteFunc(slices.Clone(x), func(frame gjson.Result) bool {
		return !slices.Contains(kinds, frame.Get("params.update.sessionUpdate").Str)
	})
}

func (x exchange) text() string {
	return strings.Join(x.updates("agent_message_chunk").all("params.update.content.text"), "")
}

func (x exchange) plan() (entries []string) {
	for _, entry := range x.updates("plan").last().Get("params.update.entries").Array() {
		entries = append(entries, entry.Get("content").Str+": "+entry.Get("status").Str)
	}
	return entries
}

// shownCard is a tool call as an editor has it after all its updates.
type shownCard struct{ title, kind, status, text, terminal string }

func (x exchange) cards() (cards []shownCard) {
	index := map[string]int{}
	for _, frame := range x.updates("tool_call", "tool_call_update") {
		update := frame.Get("params.update")
		id := update.Get("toolCallId").Str
		if _, known := index[id]; !known {
			index[id], cards = len(cards), append(cards, shownCard{})
		}
		c := &cards[index[id]]
		for key, field := range map[string]*string{"title": &c.title, "kind": &c.kind, "status": &c.status} {
			if value := update.Get(key); value.Exists() {
				*field = value.Str
			}
		}
		if content := update.Get("content"); content.Exists() {
			c.text = content.Get("0.content.text").Str
		}
		c.terminal += update.Get("_meta.terminal_output.data").Str
	}
	return cards
}

func (x exchange) titles() (titles []string) {
	for _, c := range x.cards() {
		titles = append(titles, c.title)
	}
	return titles
}
