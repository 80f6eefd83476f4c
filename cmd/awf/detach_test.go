package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	untilGo = `first: {type: step, command: "echo began >> ran; until test -e go; do sleep 0.02; done", on_success: ship}
  ship: {type: step, approve: "Ship?", command: "echo ship >> ran", on_success: done}`
	writesTwo = `first: {type: agent, provider: mock, prompt: "@write one 1\n@write two 2", options: {permissions: ask}, on_success: done}`
)

// detach starts a detached run, which is cancelled at the test's end, and returns its id.
func (d *sandbox) detach(args ...string) string {
	id := strings.TrimSpace(d.awf(0, append([]string{"run", "--detach", "-q"}, args...)...))
	d.cancelAtEnd(id)
	return id
}

func (d *sandbox) cancelAtEnd(id string) {
	d.Cleanup(func() {
		_ = d.program(context.Background(), "awf", "cancel", id).Run() // The run has usually ended.
	})
}

func TestADetachedRunOutlivesTheStepAndTheAwfThatStartedIt(t *testing.T) {
	t.Parallel()
	self, err := exec.LookPath("awf")
	require.NoError(t, err)
	d := newSandbox(t, map[string]string{
		"main":  untilGo,
		"outer": fmt.Sprintf(`first: {type: step, command: "%s run main --detach --yes > id; echo $$ > pid; sleep 600", on_success: done}`, self),
	})
	outer := d.command("run", "outer")
	require.NoError(t, outer.Start())
	d.until("the run is detached", func() bool { return d.read("pid") != "" })
	id := strings.TrimSpace(d.read("id"))
	d.cancelAtEnd(id)
	require.NoError(t, syscall.Kill(-outer.Process.Pid, syscall.SIGKILL))
	_ = outer.Wait()
	d.until("the watcher ends the step", func() bool {
		state := processStatus(strings.TrimSpace(d.read("pid")), "State")
		return state == "" || state[0] == 'Z'
	})

	d.write("go", "")
	d.awf(0, "wait", id)
	assert.Equal(t, "began\nship\n", d.read("ran"))
}

func TestAttachTakesQuestionsAndLeavingItStopsNothing(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"main": untilGo})
	id := d.detach("main")
	left := d.console("attach", id)
	left.answer("first", "\x03")
	assert.Equal(t, 130, left.exitStatus())
	assert.Contains(t, left.text(), "The run goes on")

	answering, watching := d.console("attach", id), d.console("attach", id)
	d.write("go", "")
	watching.answer("Approve?", "")
	answering.answer("Approve?", "y\n")
	for _, attached := range []*console{answering, watching} {
		assert.Equal(t, 0, attached.exitStatus(), attached.text())
		assert.Contains(t, attached.text(), "main completed")
	}
	assert.Equal(t, "began\nship\n", d.read("ran"))
}

func TestOfManyAnswersToALiveRunExactlyOneCounts(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"main": writesTwo})
	id := d.detach("main")
	path := gjson.Get(d.awf(5, "wait", id, "-f", "json"), "question.path").Str
	outputs := make(chan string)
	const answers = 6
	for range answers {
		go func() {
			output, err := d.command("answer", id, "yes", "--question", path).CombinedOutput()
			outputs <- fmt.Sprint(err == nil, " ", string(output))
		}()
	}
	var counted int
	for range answers {
		if output := <-outputs; strings.HasPrefix(output, "true") {
			counted++
		} else {
			assert.Regexp(t, "does not count|does not wait at", output)
		}
	}
	assert.Equal(t, 1, counted)
	assert.Contains(t, d.awf(5, "wait", id), "two")
	assert.Equal(t, "1", d.read("one"))
	assert.Empty(t, d.read("two"))
}

func TestAnAnswerReachesAQuestionThatIsOpenInATerminalOrAnEditor(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"main": untilGo})
	d.write("go", "")
	terminal := d.console("run", "main")
	terminal.answer("Approve?", "")
	d.awf(0, "answer", d.latestRun(), "yes")
	assert.Equal(t, 0, terminal.exitStatus())
	assert.Contains(t, terminal.text(), "answered elsewhere")

	w := d.openWindow()
	w.begin(w.newSession(), "/main")
	request := w.await("session/request_permission")
	d.awf(0, "answer", d.latestRun(), "no")
	w.choose(request, "approve")
	assert.Equal(t, "failed", w.await("stopReason").Get("result._meta.awf.status").Str)
	assert.Equal(t, "began\nship\nbegan\n", d.read("ran"))
}

func TestADetachedRunNotifiesWithACommandAndNoSecret(t *testing.T) {
	t.Parallel()
	notices := make(chan gjson.Result, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		notices <- gjson.ParseBytes(body)
	}))
	defer hook.Close()
	next := func(title string) string {
		select {
		case notice := <-notices:
			assert.Equal(t, title, notice.Get("title").Str)
			assert.NotContains(t, notice.Raw, "hunter2")
			return notice.Get("message").Str
		case <-time.After(waitLimit):
			require.FailNow(t, "no notification: "+title)
			return ""
		}
	}
	d := newSandbox(t, map[string]string{"main": `first: {type: step, approve: "Use {{.env.MY_TOKEN}}?", command: "true", on_success: edit}
  edit: {type: agent, provider: mock, prompt: "@write one 1", options: {permissions: ask}, on_success: done}`})
	d.environ = append(d.environ, "MY_TOKEN=hunter2hunter2")
	d.write(".awf/config.yaml", "notify: {default_backend: webhook, webhook_url: '"+hook.URL+"'}\n")
	id := d.detach("main")
	for range 2 {
		firstCommand := strings.Split(next("awf: main needs an answer"), "\n")[1]
		d.awf(0, strings.Fields(strings.ReplaceAll(firstCommand, "'", ""))[1:]...)
	}
	assert.Contains(t, next("awf: main completed"), "awf status "+id[:8])
	assert.Equal(t, "1", d.read("one"))
	assert.Empty(t, notices)
}

func TestNotificationsSayHowToRaiseABudgetAndThatItemsFailed(t *testing.T) {
	t.Parallel()
	notices := make(chan gjson.Result, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		notices <- gjson.ParseBytes(body)
	}))
	defer hook.Close()
	next := func(title string) []string {
		select {
		case notice := <-notices:
			assert.Equal(t, title, notice.Get("title").Str)
			return strings.Split(strings.ReplaceAll(notice.Get("message").Str, "'", ""), "\n")
		case <-time.After(waitLimit):
			require.FailNow(t, "no notification: "+title)
			return nil
		}
	}
	d := newSandbox(t, map[string]string{"main": `first: {type: agent, provider: mock, prompt: "@cost 2", on_success: each}
  each: {type: for_each, items: [a], strategy: best_effort, body: [fix], on_complete: done}
  fix: {type: agent, provider: mock, prompt: "@cost 1\n@fail no luck"}`})
	d.write(".awf/config.yaml", "notify: {default_backend: webhook, webhook_url: '"+hook.URL+"'}\n")
	id := d.detach("main", "--budget", "cost=1")

	raise := next("awf: main has stopped at its budget")[1]
	require.Equal(t, "awf resume "+id[:8]+" --budget cost=3 --detach", raise)
	d.awf(0, strings.Fields(raise)[1:]...)

	lines := next("awf: main completed, but its only item failed")
	assert.Contains(t, lines[0], "$3.00")
	assert.Contains(t, lines, "awf resume "+id[:8]+" --failed --detach")
}

func TestANotificationThatCannotBeSentShowsInStatusAndLogs(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.NotFoundHandler())
	defer hook.Close()
	d := newSandbox(t, map[string]string{"main": `first: {type: step, approve: "Ship?", command: "true", on_success: done}`})
	d.write(".awf/config.yaml", "notify: {default_backend: webhook, webhook_url: '"+hook.URL+"'}\n")
	id := d.detach("main")
	awaitFailures := func(count int) {
		d.until("the failure to be recorded", func() bool {
			return strings.Count(d.awf(0, "status", id), "cannot send a notification: notify.send: the webhook answered 404") == count
		})
	}

	awaitFailures(1)
	assert.Equal(t, "parked\n", d.awf(0, "status", id, "-q"))
	d.awf(5, "wait", id)
	d.awf(0, "answer", id, "yes", "--detach")

	awaitFailures(2)
	assert.Equal(t, "completed", gjson.Get(d.awf(0, "wait", id, "-f", "json"), "status").Str)
	assert.Equal(t, "completed", gjson.Get(d.awf(0, "history", "-f", "json"), "0.status").Str)
	assert.Equal(t, 2, strings.Count(d.awf(0, "logs", id, "--follow"), "cannot send a notification"))
}

func TestABackgroundRunOutlivesTheEditorAndTheReopenedThreadFollowsIt(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"main": untilGo})
	w := d.openWindow()
	session := w.backgroundSession()
	w.begin(session, "/main")
	w.await("tool_call")
	d.cancelAtEnd(d.latestRun())
	w.kill()

	w = d.openWindow()
	loaded, replayed := w.load(session)
	assert.Equal(t, "background", loaded.Get("result.modes.currentModeId").Str)
	assert.NotContains(t, replayed, "interrupted")
	d.write("go", "")
	w.choose(w.await("session/request_permission"), "approve")
	for frame := ""; !strings.Contains(frame, "main completed"); {
		frame = w.await("session/update").Raw
		assert.NotContains(t, frame, `"status":"failed"`)
	}
	assert.Equal(t, "began\nship\n", d.read("ran"))
	_, replayed = d.openWindow().load(session)
	assert.Equal(t, 1, strings.Count(replayed, "main completed"), replayed)
}

func TestABackgroundThreadAsksAndItsStopButtonCancels(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{"main": writesTwo, "slow": untilGo, "talk": talking})
	w := d.openWindow()
	session := w.backgroundSession()
	stop := func() {
		fmt.Fprintf(w.in, `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%q}}`+"\n", session)
		assert.Equal(t, "cancelled", w.await("stopReason").Get("result.stopReason").Str)
		assert.Equal(t, "cancelled\n", d.awf(0, "status", "-q"))
	}
	w.begin(session, "/main")
	request := w.await("session/request_permission")
	d.cancelAtEnd(d.latestRun())
	w.choose(request, request.Get("params.options.0.optionId").Str)
	w.await("session/request_permission")
	stop()
	assert.Equal(t, "1", d.read("one"))
	assert.Empty(t, d.read("two"))

	w.prompt(session, "/talk", "parked")
	assert.Contains(t, w.prompt(session, "@say again", "parked"), "again")
	w.prompt(session, "exit", "completed")

	// A prompt in a reopened thread leaves the run alone, and /resume follows it again.
	w.begin(session, "/slow")
	w.await("tool_call")
	d.cancelAtEnd(d.latestRun())
	w.kill()
	w = d.openWindow()
	w.load(session)
	assert.Contains(t, w.prompt(session, "/status", ""), "running")
	w.begin(session, "/resume")
	d.write("go", "")
	w.await("session/request_permission")
	stop()
	assert.Equal(t, "began\n", d.read("ran"))
}

func TestABackgroundRunKeepsItsSecretAcrossAnApproval(t *testing.T) {
	t.Parallel()
	d := newSandbox(t, map[string]string{
		"main": `first: {type: step, approve: "Ship?", command: "printf %s {{.inputs.key}} | wc -c > ran", on_success: done}` +
			"\ninputs: [{name: key, secret: true, required: true}]",
	})
	w := d.openWindow()
	session := w.backgroundSession()
	assert.Contains(t, w.prompt(session, "/main key=hunter2hunter2", "completed"), "asked Ship?")
	assert.Equal(t, "14", strings.TrimSpace(d.read("ran")))
	assert.NotContains(t, d.read(strings.TrimPrefix(d.journals()[0], d.dir)), "hunter2")
}
