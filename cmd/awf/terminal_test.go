package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withWorkflow returns a sandbox in which w.yaml holds a workflow with this text.
func withWorkflow(t *testing.T, workflow string, env ...string) *sandbox {
	t.Parallel()
	d := newSandbox(t, nil)
	d.environ = append(d.environ, env...)
	d.write("w.yaml", "name: w\n"+workflow)
	return d
}

// onTerminal starts a workflow with this text on a terminal of its own.
func onTerminal(t *testing.T, workflow string, env ...string) *console {
	return withWorkflow(t, workflow, env...).consoleOfWidth(80, "run", "w.yaml")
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
	d := withWorkflow(t, `states:
  initial: talk
  talk: {type: agent, provider: openai_compatible, mode: conversation, prompt: one, on_success: done}
  done: {type: terminal}
`, "OPENAI_BASE_URL="+server.URL, "OPENAI_MODEL=any")
	command := d.command("run", "w.yaml")
	command.Stdin = strings.NewReader("two\r\nthree")
	shown, err := command.CombinedOutput()
	require.NoError(t, err, string(shown))
	assert.Contains(t, string(shown), "heard one\n> \nheard two\n> \nheard three\n> \n✓ talk")

	assert.Equal(t, "== talk\nheard one\n> two\nheard two\n> three\nheard three\n", d.awf(0, "logs"))
}
