package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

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
