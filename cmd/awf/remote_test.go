package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var remoteWorkflows = map[string]string{
	"long": `first: {type: step, command: "echo first >> ran; echo same; sleep 0.05; echo same", on_success: ship}
  ship: {type: step, command: "echo ship >> ran", approve: "Ship?", on_success: again}
  again: {type: step, command: "echo again >> ran; sleep 0.05; echo bye", approve: "Again?", on_success: done}`,
	"wait": `first: {type: step, command: "echo started; test -e go || sleep 600", on_success: done}`,
	"leak": `first: {type: step, command: "echo env=$AWF_TOKEN.; cat $HOME/.local/share/awf/token", on_success: done}`,
}

// remoteServer is awf on a port, behind a relay that can cut every connection.
type remoteServer struct {
	*sandbox
	token  string
	server *exec.Cmd
	relay  net.Listener
	// budget is how many more bytes pass before the next cut, after which refill gives the next budget.
	budget, cuts atomic.Int64
	refill       func() int64

	mu      sync.Mutex
	address string
	sockets []net.Conn
}

func newBuildMachine(t *testing.T, refill func() int64) *remoteServer {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	m := &remoteServer{sandbox: newSandboxAt(t, home+"/project", home, remoteWorkflows), refill: refill}
	m.start()
	m.relay, err = net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.relay.Close(); m.stop(syscall.SIGTERM) })
	m.budget.Store(refill())
	go m.forward()
	return m
}

func never() int64 { return 1 << 60 }

// lastingCommand returns an awf that the test's cleanup must end.
func (m *remoteServer) lastingCommand(args ...string) *exec.Cmd {
	return m.program(context.Background(), "awf", args...)
}

func (m *remoteServer) start(flags ...string) {
	m.server = m.lastingCommand(append([]string{"acp", "serve", "--listen", "127.0.0.1:0"}, flags...)...)
	stderr, _ := m.server.StderrPipe()
	require.NoError(m, m.server.Start())
	var path, address string
	_, err := fmt.Fscanf(stderr, "The token is in %s\nListening on http://%s\n", &path, &address)
	require.NoError(m, err)
	go func() { _, _ = io.Copy(os.Stderr, stderr) }()
	info, err := os.Stat(path)
	require.NoError(m, err)
	require.Equal(m, os.FileMode(0o600), info.Mode())
	token, _ := os.ReadFile(path)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.token, m.address = strings.TrimSpace(string(token)), strings.TrimSuffix(address, "/acp")
}

// cut ends every connection. If lasting is set, no new one gets through until the next start or mend.
func (m *remoteServer) cut(lasting bool) (mend func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, socket := range m.sockets {
		_ = socket.Close()
	}
	address := m.address
	m.sockets = nil
	if lasting {
		m.address = ""
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.address = address
	}
}

func (m *remoteServer) stop(signal syscall.Signal) {
	_ = m.server.Process.Signal(signal)
	_ = m.server.Wait()
	m.cut(true)
}

func (m *remoteServer) forward() {
	for {
		near, err := m.relay.Accept()
		if err != nil {
			return
		}
		m.mu.Lock()
		if far, err := net.Dial("tcp", m.address); err == nil {
			m.sockets = append(m.sockets, near, far)
			go m.pump(near, far)
			go m.pump(far, near)
		} else {
			_ = near.Close()
		}
		m.mu.Unlock()
	}
}

func (m *remoteServer) pump(from, to net.Conn) {
	defer to.Close()
	for piece := make([]byte, 100); ; {
		n, err := from.Read(piece)
		if left := m.budget.Add(-int64(n)); left < 0 && left+int64(n) >= 0 {
			m.cut(false)
			m.cuts.Add(1)
			m.budget.Store(m.refill())
		}
		if _, failed := to.Write(piece[:n]); err != nil || failed != nil {
			return
		}
	}
}

// remoteEditor is an editor on awf acp connect. It approves everything.
type remoteEditor struct {
	*testing.T
	in      io.Writer
	out     *bufio.Scanner
	session string
	// story has all that was added to the thread, in order, and states the last status of each tool call and the plan.
	story  []string
	states map[string]string
}

func (m *remoteServer) connect(scheme string) *remoteEditor {
	cmd := m.lastingCommand("acp", "connect", scheme+"://"+m.relay.Addr().String(), "--cwd", m.dir)
	cmd.Env = append(cmd.Environ(), "AWF_TOKEN="+m.token)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	require.NoError(m, cmd.Start())
	timeout := time.AfterFunc(waitLimit, func() { _ = cmd.Process.Kill() })
	m.Cleanup(func() { _ = in.Close(); assert.NoError(m, cmd.Wait()); timeout.Stop() })
	l := &remoteEditor{T: m.T, in: in, out: bufio.NewScanner(out), states: map[string]string{}}
	l.call("initialize", `{"protocolVersion":1,"clientCapabilities":{"_meta":{"terminal_output":true}}}`)
	l.session = l.call("session/new", `{"cwd":"/laptop","mcpServers":[]}`).Get("result.sessionId").Str
	return l
}

func (l *remoteEditor) send(members string) {
	fmt.Fprintf(l.in, `{"jsonrpc":"2.0",%s}`+"\n", strings.ReplaceAll(members, "$S", l.session))
}

func (l *remoteEditor) call(method, params string) gjson.Result {
	l.send(fmt.Sprintf(`"id":"mine","method":%q,"params":%s`, method, params))
	return l.until(`"id":"mine"`)
}

func (l *remoteEditor) begin(text string) {
	l.send(fmt.Sprintf(`"id":"mine","method":"session/prompt","params":{"sessionId":"$S","prompt":[{"type":"text","text":%q}]}`, text))
}

// ending returns the pending prompt's stop reason and its run's status.
func (l *remoteEditor) ending() string {
	response := l.until(`"id":"mine"`)
	return response.Get("result.stopReason").Str + " " + response.Get("result._meta.awf.status").Str + response.Get("error").Raw
}

func (l *remoteEditor) until(text string) gjson.Result {
	varying := regexp.MustCompile(`\b[0-9a-f]{8}\b|[0-9.]+ ?m?s\b`)
	for l.out.Scan() {
		frame := gjson.Parse(l.out.Text())
		update := frame.Get("params.update")
		call := varying.ReplaceAllString(update.Get("toolCallId").Str, "")
		added := update.Get("content.text").Str + update.Get("_meta.terminal_output.data").Str
		switch kind := update.Get("sessionUpdate").Str; {
		case frame.Get("method").Str == "session/request_permission":
			added = "asked " + frame.Get("params.toolCall.title").Str
			l.send(`"id":` + frame.Get("id").Raw + `,"result":{"outcome":{"outcome":"selected","optionId":"approve"}}`)
		case kind == "tool_call":
			added = "call " + call
		case kind == "plan":
			l.states[kind] = update.Get("entries.#.status").Raw
		}
		if status := update.Get("status"); status.Exists() {
			l.states[call] = status.Str
		}
		if added != "" {
			l.story = append(l.story, varying.ReplaceAllString(added, ""))
		}
		if strings.Contains(frame.Raw, text) {
			return frame
		}
	}
	require.FailNow(l, "the bridge has ended", "awaiting %s after %q", text, l.story)
	return gjson.Result{}
}

func TestAnEditorSeesTheSameThreadHoweverOftenItsLinkDrops(t *testing.T) {
	t.Parallel()
	watch := func(m *remoteServer, l *remoteEditor) (string, map[string]string) {
		for range 3 {
			l.begin("/long")
			require.Equal(m, "end_turn completed", l.ending())
		}
		ran, _ := os.ReadFile(m.dir + "/ran")
		require.Equal(m, strings.Repeat("first\nship\nagain\n", 3), string(ran))
		return strings.Join(l.story, ""), l.states
	}
	// A test of its own closes this connection now, and not after the parallel ones have had their turn.
	var wantStory string
	var wantStates map[string]string
	t.Run("calm", func(t *testing.T) {
		calm := newBuildMachine(t, never)
		wantStory, wantStates = watch(calm, calm.connect("ws"))
	})
	require.Contains(t, wantStory, "same\nsame\ncall /ship")
	for seed := range uint64(6) {
		scheme := []string{"ws", "http"}[seed%2]
		t.Run(fmt.Sprint(scheme, seed), func(t *testing.T) {
			t.Parallel()
			random, reach := rand.New(rand.NewPCG(seed, 0)), int64(3000)
			var stormy atomic.Bool
			m := newBuildMachine(t, func() int64 {
				if !stormy.Load() {
					return never()
				}
				reach += 700 // Each link must get further, as the replay grows.
				return random.Int64N(reach)
			})
			l := m.connect(scheme)
			stormy.Store(true)
			m.budget.Store(int64(seed) * 150)
			story, states := watch(m, l)
			assert.Equal(t, wantStory, story)
			assert.Equal(t, wantStates, states)
			assert.Greater(t, m.cuts.Load(), int64(5))
		})
	}
}

func TestACancelDuringAnOutageIsDelivered(t *testing.T) {
	t.Parallel()
	m := newBuildMachine(t, never)
	l := m.connect("http")
	l.begin("/wait")
	l.until(`started\n`)
	mend := m.cut(true)
	l.send(`"method":"session/cancel","params":{"sessionId":"$S"}`)
	l.begin("/long")
	mend()
	assert.Equal(t, "cancelled cancelled", l.ending())
	assert.Equal(t, "end_turn completed", l.ending())
}

func TestAPromptThatOutlivesItsServerIsAnsweredAndItsRunResumes(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		m := newBuildMachine(t, never)
		l := m.connect("ws")
		l.begin("/wait")
		l.until(`started\n`)
		m.stop(signal)
		m.start()
		assert.Equal(t, "cancelled cancelled", l.ending())
		assert.Equal(t, "failed", l.states[strings.TrimPrefix(l.story[0], "call ")], l.states)
		require.NoError(t, os.WriteFile(m.dir+"/go", nil, 0o600))
		l.begin("/resume")
		assert.Equal(t, "end_turn completed", l.ending())
	}
}

func TestAnUnusedSessionKeepsItsIDAndModeAcrossARestart(t *testing.T) {
	t.Parallel()
	m := newBuildMachine(t, never)
	l := m.connect("http")
	l.call("session/set_mode", `{"sessionId":"$S","modeId":"dry-run"}`)
	m.stop(syscall.SIGTERM)
	l.begin("/long")
	m.start()
	assert.Equal(t, "end_turn ", l.ending())
	assert.NoFileExists(t, m.dir+"/ran")
	listed := l.call("session/list", `{"cwd":"/laptop"}`)
	assert.Equal(t, `[["`+l.session+`"],["/laptop"]]`, listed.Get("result.[sessions.#.sessionId,sessions.#.cwd]").Raw)
}

func TestStepsNeitherGetNorShowTheToken(t *testing.T) {
	t.Parallel()
	l := newBuildMachine(t, never).connect("ws")
	l.begin("/leak")
	assert.Equal(t, "end_turn completed", l.ending())
	assert.Contains(t, strings.Join(l.story, ""), "env=.\n***{AWF_TOKEN}\n")
}

func TestRemoteSessionsStayUnderTheRoot(t *testing.T) {
	t.Parallel()
	m := newBuildMachine(t, never)
	require.NoError(t, os.Symlink("..", m.dir+"/out"))
	require.NoError(t, os.Mkdir(m.dir+"2", 0o700))
	for dir, admitted := range map[string]bool{"": true, "/.awf": true, "/out/project": true, "/out": false, "/..": false, "2": false, "/none": false} {
		cmd := m.lastingCommand("acp", "connect", "http://"+m.relay.Addr().String(), "--cwd", m.dir+dir)
		cmd.Env = append(cmd.Environ(), "AWF_TOKEN="+m.token)
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}
			{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":"/laptop"}}`)
		out, err := cmd.Output()
		require.NoError(t, err)
		assert.Contains(t, string(out), map[bool]string{true: `"sessionId"`, false: "under the server's root"}[admitted], dir)
	}
}

func TestARootInsideAProjectRunsNothingAboveIt(t *testing.T) {
	t.Parallel()
	m := newBuildMachine(t, never)
	require.NoError(t, errors.Join(os.Mkdir(m.dir+"/.git", 0o700), os.Mkdir(m.dir+"/sub", 0o700)))
	m.stop(syscall.SIGTERM)
	m.start("--root", "sub")
	cmd := m.lastingCommand("acp", "prompt", "--cwd", m.dir+"/sub", "ws://"+m.address, "/long")
	cmd.Env = append(cmd.Environ(), "AWF_TOKEN="+m.token)
	out, err := cmd.CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(out), "outside the server's root")
	assert.NoFileExists(t, m.dir+"/ran")
}

func TestUnsafeListenersAreRefused(t *testing.T) {
	t.Parallel()
	m := newBuildMachine(t, never)
	for flags, reason := range map[string]string{
		"--listen :0":                           "not a loopback address",
		"--listen 127.0.0.1:0 --allow-origin *": "--allow-origin takes",
		"--listen 127.0.0.1:0 --root none":      "--root must be a directory",
		"--root .":                              "need --listen",
	} {
		out, err := m.lastingCommand(append([]string{"acp", "serve"}, strings.Fields(flags)...)...).CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), reason)
	}
}
