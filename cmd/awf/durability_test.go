package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// sandbox is a project with a home of its own, in which awf is started many times.
type sandbox struct {
	*testing.T
	dir     string
	environ []string
}

// newSandbox writes workflows, each given by its states. They begin at first, and may end at done.
func newSandbox(t *testing.T, workflows map[string]string) *sandbox {
	d := &sandbox{T: t, dir: t.TempDir()}
	d.environ = []string{"HOME=" + d.dir, "PATH=" + linkSystemTools(t), "SHELL=/bin/sh", "GORACE=atexit_sleep_ms=0"}
	for name, states := range workflows {
		d.write(".awf/workflows/"+name+".yaml", "name: "+name+"\nstates:\n  initial: first\n  done: {type: terminal}\n  "+states+"\n")
	}
	return d
}

func (d *sandbox) write(name, text string) {
	require.NoError(d, os.MkdirAll(filepath.Dir(filepath.Join(d.dir, name)), 0o700))
	require.NoError(d, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
}

func (d *sandbox) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(d.dir, name))
	return string(text)
}

func (d *sandbox) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(d.Context(), "awf", args...)
	command.Dir, command.Env, command.SysProcAttr = d.dir, d.environ, &syscall.SysProcAttr{Setpgid: true}
	return command
}

// awf runs a command that must exit with this status, and returns all that it printed.
func (d *sandbox) awf(status int, args ...string) string {
	command := d.command(args...)
	output, _ := command.CombinedOutput()
	require.Equal(d, status, command.ProcessState.ExitCode(), "awf %v: %s", args, output)
	return string(output)
}

func (d *sandbox) journals() []string {
	paths, _ := filepath.Glob(d.dir + "/.local/share/awf/runs/*/*.jsonl")
	return paths
}

func (d *sandbox) until(what string, holds func() bool) {
	require.Eventually(d, holds, waitLimit, 5*time.Millisecond, what)
}

// window is an editor with its own awf acp serve.
type window struct {
	*sandbox
	server *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Scanner
}

func (d *sandbox) openWindow() *window {
	w := &window{sandbox: d, server: d.command("acp", "serve")}
	w.in, _ = w.server.StdinPipe()
	out, _ := w.server.StdoutPipe()
	w.out = bufio.NewScanner(out)
	require.NoError(d, w.server.Start())
	timeout := time.AfterFunc(waitLimit, w.kill)
	d.Cleanup(func() { _, _, _ = w.in.Close(), w.server.Wait(), timeout.Stop() })
	w.call("initialize", `{"protocolVersion":1}`)
	return w
}

func (w *window) kill() { _ = syscall.Kill(-w.server.Process.Pid, syscall.SIGKILL) }

func (w *window) send(id, method, params string) {
	fmt.Fprintf(w.in, `{"jsonrpc":"2.0","id":%q,"method":%q,"params":%s}`+"\n", id, method, params)
}

// response returns the next response, and the messages that came before it. It approves what is asked meanwhile.
func (w *window) response() (response gjson.Result, messages string) {
	for w.out.Scan() {
		switch frame := gjson.Parse(w.out.Text()); frame.Get("method").Str {
		case "":
			return frame, messages
		case "session/request_permission":
			messages += "asked " + frame.Get("params.toolCall.title").Str + "\n"
			fmt.Fprintf(w.in, `{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":"approve"}}}`+"\n", frame.Get("id").Raw)
		default:
			messages += frame.Get("params.update.content.text").Str
		}
	}
	require.FailNow(w, "the server has ended", messages)
	return response, messages
}

func (w *window) call(method, params string) (gjson.Result, string) {
	w.send("call", method, params)
	return w.response()
}

func (w *window) newSession() string {
	response, _ := w.call("session/new", fmt.Sprintf(`{"cwd":%q}`, w.dir))
	return response.Get("result.sessionId").Str
}

func (w *window) load(session string) (gjson.Result, string) {
	return w.call("session/load", fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, session, w.dir))
}

func (w *window) begin(session, text string) {
	w.send(session, "session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, session, text))
}

// prompt requires the status of the turn's run, and returns the turn's messages.
func (w *window) prompt(session, text, status string) string {
	w.begin(session, text)
	response, messages := w.response()
	require.Equal(w, status, response.Get("result._meta.awf.status").Str, "%s\n%s", response.Raw, messages)
	return messages
}

const (
	hanging = `first: {type: step, command: "echo first >> ran", on_success: wait}
  wait: {type: step, command: "test -e go || { echo $$ >> pids; sleep 600; }; echo wait >> ran", on_success: done}`
	talking = `first: {type: agent, provider: mock, options: {memory: memory}, mode: conversation, prompt: "@say hello", on_success: done}`
)

func TestARunMovesBetweenEditorAndTerminal(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"talk": talking, "ship": `first: {type: step, command: "echo first >> ran", on_success: ship}
  ship: {type: step, approve: "Ship?", command: "echo ship >> ran", on_success: done}`})
	w := d.openWindow()
	session := w.newSession()

	d.awf(5, "run", "ship")
	assert.Contains(t, w.prompt(session, "/resume", "completed"), "asked Ship?")
	assert.Equal(t, "first\nship\n", d.read("ran"))

	w.prompt(session, "/talk", "parked")
	w.prompt(session, "@say second reply", "parked")
	resume := d.command("resume")
	resume.Stdin = strings.NewReader("@history\n")
	output, err := resume.Output()
	require.NoError(t, err)
	assert.Contains(t, string(output), "second reply\n> \n"+`["@say hello","@say second reply"]`+"\n> ")
	assert.Contains(t, w.prompt(session, "are you there?", ""), "taken up elsewhere")
}

func TestAThreadComesBackAfterItsServerIsKilled(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"talk": talking, "hang": hanging})
	w := d.openWindow()
	parked, running, unused := w.newSession(), w.newSession(), w.newSession()
	w.prompt(parked, "/talk", "parked")
	w.begin(running, "/hang")
	d.until("the step starts", func() bool { return d.read("pids") != "" })
	w.kill()
	_ = w.server.Wait()

	w = d.openWindow()
	list, _ := w.call("session/list", fmt.Sprintf(`{"cwd":%q}`, d.dir))
	assert.JSONEq(t, `["/hang","/talk"]`, list.Get("result.sessions.#.title").Raw)
	for _, unknown := range []string{unused, "../runs/index"} {
		response, _ := w.load(unknown)
		assert.Equal(t, "-32002", response.Get("error.code").Raw)
	}
	_, replayed := w.load(parked)
	assert.Regexp(t, `(?s)^/talk.*hello`, replayed)
	assert.Contains(t, w.prompt(parked, "@history", "parked"), `["@say hello"]`)
	_, replayed = w.load(running)
	assert.Regexp(t, "(?s)^/hang.*interrupted.*`/resume ", replayed)
	d.write("go", "")
	w.prompt(running, "/resume", "completed")
	assert.Equal(t, "first\nwait\n", d.read("ran"))
}

func TestCancelStopsOneRunOfAServerAndNoOther(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"hang": hanging, "other": `first: {type: step, command: "touch other; until test -e go; do sleep 0.02; done", on_success: done}`})
	w := d.openWindow()
	first, second := w.newSession(), w.newSession()
	w.begin(first, "/hang")
	w.begin(second, "/other")
	d.until("both run", func() bool { return d.read("pids") != "" && len(d.journals()) == 2 })
	id := strings.TrimSpace(d.awf(0, "history", "-q", "-w", "hang"))
	assert.Contains(t, d.awf(1, "resume", id[:8]), "is held by a process")
	d.awf(0, "cancel", id[:8])
	response, _ := w.response()
	assert.Equal(t, first+" cancelled", response.Get("id").Str+" "+response.Get("result.stopReason").Str)
	d.write("go", "")
	response, _ = w.response()
	assert.Equal(t, "completed", response.Get("result._meta.awf.status").Str)
}

func TestTwoServersShareAThread(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"quick": `first: {type: step, command: "true", on_success: done}`})
	one, two := d.openWindow(), d.openWindow()
	session := one.newSession()
	one.prompt(session, "/quick", "completed")
	two.load(session)
	for range 10 {
		one.begin(session, "/quick")
		two.prompt(session, "/quick", "completed")
		one.response()
	}
	_, replayed := d.openWindow().load(session)
	assert.Equal(t, 21, strings.Count(replayed, "/quick"))
	assert.Equal(t, 21, strings.Count(replayed, "completed"), replayed)
}

func TestTwentyRunsAtOnceAreAllRecorded(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"meet": `first: {type: step, command: "echo >> here; until test $(wc -l < here) = 20; do sleep 0.2; done", on_success: done}`})
	var runs []*exec.Cmd
	for i := range 20 {
		runs = append(runs, d.command("run", "meet"))
		require.NoError(t, runs[i].Start())
	}
	for _, run := range runs {
		assert.NoError(t, run.Wait())
	}
	assert.Len(t, strings.Fields(d.awf(0, "history", "-q", "-n", "0", "-s", "completed")), 20)
}

func TestNoStepOrAgentOutlivesTheServer(t *testing.T) {
	for name, end := range map[string]func(*window){
		"end of input": func(w *window) { _ = w.in.Close() },
		"SIGHUP":       func(w *window) { _ = w.server.Process.Signal(syscall.SIGHUP) },
		"SIGKILL":      (*window).kill,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newSandbox(t, map[string]string{"both": `first: {type: parallel, parallel: [step, agent], on_success: done}
  step: {type: step, command: "sleep 600 & echo $$ $! >> pids; wait"}
  agent: {type: agent, provider: parent, prompt: "@sleep 10m"}`})
			self, err := exec.LookPath("awf")
			require.NoError(t, err)
			d.write(".config/awf/config.yaml", fmt.Sprintf(`agents: {parent: {command: [sh, -c, 'sleep 600 >/dev/null 2>&1 & echo $$ $! >> $HOME/pids; exec %q acp mock']}}`, self))
			d.environ = append(d.environ, "XDG_CONFIG_HOME="+d.dir+"/.config")
			w := d.openWindow()
			w.begin(w.newSession(), "/both")
			d.until("all four start", func() bool { return len(strings.Fields(d.read("pids"))) == 4 })
			end(w)
			for pid := range strings.FieldsSeq(d.read("pids")) {
				d.until("process "+pid+" ends", func() bool {
					state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
					return len(state) == 0 || strings.Contains(string(state), "Z")
				})
			}
		})
	}
}

func TestATornDamagedOrNewerJournal(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"check": `first: {type: step, command: "echo first >> ran", on_success: check}
  check: {type: step, command: "test -e go", on_success: done}`})
	d.awf(3, "run", "check")
	path, _ := filepath.Rel(d.dir, d.journals()[0])
	id, sound := filepath.Base(path)[:8], d.read(path)
	d.write("go", "")
	other := strings.TrimSpace(gjson.Get(d.awf(0, "run", "check", "-f", "json"), "workflow_id").Str)

	lines := strings.SplitAfter(sound, "\n")
	d.write(path, lines[0]+lines[1]+"garbage\n"+strings.Join(lines[2:len(lines)-2], ""))
	assert.Contains(t, d.awf(4, "resume", id), path+":3")
	assert.Contains(t, d.awf(0, "history"), other[:8])

	d.write(path, strings.Replace(sound, `"format":1`, `"format":2`, 1))
	assert.Contains(t, d.awf(4, "resume", id), "upgrade")

	d.write(path, sound+`{"kind":"run_res`)
	d.awf(0, "resume", id)
	assert.True(t, strings.HasPrefix(d.read(path), sound+`{"kind":"run_resumed","time"`), "the torn line is cut off")
	assert.Equal(t, "first\nfirst\n", d.read("ran"))
}
