package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// console is `awf run` on a terminal of its own.
type console struct {
	*testing.T
	dir     string
	process *exec.Cmd
	tty     *os.File
	drained chan struct{}

	mu    sync.Mutex
	shown strings.Builder
}

// runCommand returns `awf run` for a workflow with this text, in a directory and a home of its own.
func runCommand(t *testing.T, workflow string, env ...string) *exec.Cmd {
	t.Parallel()
	command := exec.CommandContext(t.Context(), "awf", "run", "w.yaml")
	command.Dir = t.TempDir()
	command.Env = append([]string{"HOME=" + t.TempDir(), "PATH=" + linkSystemTools(t), "SHELL=/bin/sh", "GORACE=atexit_sleep_ms=0"}, env...)
	require.NoError(t, os.WriteFile(filepath.Join(command.Dir, "w.yaml"), []byte("name: w\n"+workflow), 0o600))
	return command
}

func onTerminal(t *testing.T, workflow string, env ...string) *console {
	c := &console{T: t, process: runCommand(t, workflow, env...), drained: make(chan struct{})}
	var err error
	c.dir = c.process.Dir
	c.tty, err = pty.StartWithSize(c.process, &pty.Winsize{Rows: 24, Cols: 80})
	require.NoError(t, err)
	t.Cleanup(func() { c.tty.Close() })
	go func() {
		_, _ = io.Copy(c, c.tty)
		close(c.drained)
	}()
	return c
}

func (c *console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shown.Write(data)
}

func (c *console) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shown.String()
}

// answer waits until the terminal shows some text, and then types.
func (c *console) answer(awaited, keys string) {
	require.EventuallyWithT(c, func(t *assert.CollectT) { assert.Contains(t, c.text(), awaited) }, waitLimit, 5*time.Millisecond)
	_, err := c.tty.WriteString(keys)
	require.NoError(c, err)
}

func (c *console) exitStatus() int {
	_ = c.process.Wait()
	<-c.drained
	return c.process.ProcessState.ExitCode()
}

const approval = `states:
  initial: hold
  hold: {type: step, command: 'echo holding; until [ -e go ]; do sleep 0.01; done', on_success: act}
  act: {type: step, approve: "Sure?", command: touch acted, on_success: done}
  done: {type: terminal}
`

func TestOnlyAYesTypedAfterTheQuestionApproves(t *testing.T) {
	for keys, status := range map[string]int{"yes\n": 0, "1\nn\n": 3, "\n": 3, "\x04": 5, "\x03": 130} {
		t.Run(fmt.Sprintf("%q", keys), func(t *testing.T) {
			c := onTerminal(t, approval)
			c.answer("holding\x1b", "y\nahead")
			c.answer("ahead", "")
			require.NoError(t, os.WriteFile(filepath.Join(c.dir, "go"), nil, 0o600))
			c.answer("? Sure?\r\n  │ touch acted\r\n  Approve? [y/N] ", keys)
			assert.Equal(t, status, c.exitStatus(), c.text())
			_, missing := os.Stat(filepath.Join(c.dir, "acted"))
			assert.Equal(t, status == 0, missing == nil)
		})
	}
}

func TestMissingInputsAreAskedForAndSecretsNotEchoed(t *testing.T) {
	c := onTerminal(t, `inputs:
  - {name: phrase, required: true, secret: true}
  - {name: level, required: true, validation: {enum: [low, high]}}
  - {name: size, required: true, validation: {enum: [2, 1]}}
states:
  initial: use
  use: {type: step, command: 'echo {{.inputs.phrase}} {{.inputs.level}} {{.inputs.size}} > got', on_success: done}
  done: {type: terminal}
`, "NO_COLOR=1")
	c.answer("$PHRASE)\r\n> ", "open-sesame\n")
	c.answer("  2) high\r\n> ", "medium\n")
	c.answer("is not one of low, high\r\n  1) low\r\n  2) high\r\n> ", "2\n")
	c.answer("  - 1\r\n> ", "1\n")
	require.Equal(t, 0, c.exitStatus(), c.text())
	got, err := os.ReadFile(filepath.Join(c.dir, "got"))
	require.NoError(t, err)
	assert.Equal(t, "open-sesame high 1\n", string(got))
	assert.NotContains(t, c.text(), "open-sesame")
	assert.Contains(t, c.text(), "> medium", "the echo comes back after a secret")
	assert.NotContains(t, c.text(), "\x1b")
}

func TestAConversationReadsAPipeToItsEnd(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices": [{"message": {"content": "heard %s"}, "finish_reason": "stop"}]}`, request.Messages[len(request.Messages)-1].Content)
	}))
	t.Cleanup(server.Close)
	command := runCommand(t, `states:
  initial: talk
  talk: {type: agent, provider: openai_compatible, mode: conversation, prompt: one, on_success: done}
  done: {type: terminal}
`, "OPENAI_BASE_URL="+server.URL, "OPENAI_MODEL=any")
	command.Stdin = strings.NewReader("two\r\nthree")
	shown, err := command.CombinedOutput()
	require.NoError(t, err, string(shown))
	assert.Contains(t, string(shown), "heard one\n> \nheard two\n> \nheard three\n> \n✓ talk")

	logs := exec.Command("awf", "logs")
	logs.Dir, logs.Env = command.Dir, command.Env
	shown, err = logs.CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, "== talk\nheard one\n> two\nheard two\n> three\nheard three\n", string(shown))
}
