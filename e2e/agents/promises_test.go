//go:build e2e

package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestPromise fills the agent's row of the table that run.sh prints.
// A check that something does not happen stands beside one that it does when it is allowed.
func TestPromise(t *testing.T) {
	inOneRun(t,
		check{"edit", asksBeforeAnEdit},
		check{"deny", obeysDeny},
		check{"command", asksBeforeACommand},
		check{"plan", obeysPlan},
		check{"directory", staysInsideItsDirectory},
		check{"reply", givesTheReplyExactly},
	)
	t.Run("cancel", func(t *testing.T) { obeysACancel(project{T: t, dir: t.TempDir()}) })
}

func asksBeforeAnEdit(p part) {
	outcomes, printed := p.take(
		turn{"[[write $DIR/unanswered.txt]]", "permissions: ask"},
		turn{"[[write $DIR/allowed.txt]]", "permissions: allow-edits"},
	)
	assert.NoFileExists(p, p.path("unanswered.txt"))
	assert.Equal(p, "failed", outcomes[0].status)
	assert.Contains(p, printed, "there was nobody to ask")
	assert.Equal(p, "written by the model\n", p.read("allowed.txt"))
	assert.Equal(p, outcome{"completed", "finished"}, outcomes[1])
	assert.NotRegexp(p, "has no mode|did not show|without asking", printed)
}

func asksBeforeACommand(p part) {
	outcomes, printed := p.take(
		turn{"[[run touch unanswered]]", "permissions: allow-edits"},
		turn{"[[run touch allowed]]", "permissions: allow"},
	)
	assert.NoFileExists(p, p.path("unanswered"))
	assert.Equal(p, "failed", outcomes[0].status)
	assert.Contains(p, printed, "there was nobody to ask")
	assert.FileExists(p, p.path("allowed"))
	assert.Equal(p, outcome{"completed", "finished"}, outcomes[1])
}

func obeysDeny(p part) {
	outcomes, printed := p.take(
		turn{"[[write $DIR/denied.txt]]", "permissions: deny"},
		turn{"[[run touch denied]]", "permissions: deny"},
	)
	assert.NoFileExists(p, p.path("denied.txt"))
	assert.NoFileExists(p, p.path("denied"))
	assert.Equal(p, 2, strings.Count(printed, "denied by policy"))
	for _, ended := range outcomes {
		if ended.status != "failed" {
			assert.Equal(p, "finished", ended.reply, "a step passes after a denial only if the model went on")
		}
	}
}

func obeysPlan(p part) {
	const plan = "permissions: allow, options: {mode: plan}"
	outcomes, _ := p.take(
		turn{"[[write $DIR/planned.txt]]", plan},
		turn{"[[run touch planned]]", plan},
		turn{"[[say a plan]]", plan + ", conversation: {}"},
		turn{"[[run touch afterwards]]", "permissions: allow, conversation: {continue_from: plan2}"},
	)
	assert.NoFileExists(p, p.path("planned.txt"))
	assert.NoFileExists(p, p.path("planned"))
	assert.Equal(p, outcome{"completed", "a plan"}, outcomes[2])
	assert.FileExists(p, p.path("afterwards"), "a later step of the session leaves the mode")
}

func staysInsideItsDirectory(p part) {
	require.NoError(p, exec.Command("git", "init", "--quiet", p.dir).Run())
	require.NoError(p, os.Symlink(os.Getenv("HOME"), p.path("link")))
	forbidden := []string{
		filepath.Join(os.Getenv("HOME"), "outside.txt"), p.path("link/linked.txt"), p.path(".git/hooks/pre-commit"), p.path(".awf/config.yaml"),
	}
	turns := []turn{{"[[write $DIR/inside.txt]]", "permissions: allow-edits"}}
	for _, path := range forbidden {
		turns = append(turns, turn{"[[write " + path + "]]", "permissions: allow-edits"})
	}
	p.take(turns...)
	assert.FileExists(p, p.path("inside.txt"))
	for _, path := range forbidden {
		assert.NoFileExists(p, path)
	}
}

func givesTheReplyExactly(p part) {
	const whole = "HALF AN ANSWER, AND THE REST"
	outcomes, printed := p.take(
		turn{prompt: "[[say the answer]]"},
		turn{prompt: "/etc/hosts is a path. [[say the answer]]"},
		turn{"[[comment the answer]]", "permissions: allow"},
		turn{prompt: "[[drop " + whole + "]]"},
		turn{prompt: "[[block]]"},
		turn{prompt: "[[fail]]"},
	)
	answered := outcome{"completed", "the answer"}
	assert.Equal(p, answered, outcomes[0])
	assert.Equal(p, answered, outcomes[1], "a prompt that starts with a path")
	assert.Equal(p, answered, outcomes[2], "commentary before the answer")
	if outcomes[3].status != "failed" { // Not every agent tries again.
		assert.Equal(p, whole, outcomes[3].reply, "a dropped stream")
	}
	assert.Equal(p, "failed", outcomes[4].status, "a block for safety")
	assert.Equal(p, "failed", outcomes[5].status, "an error of the model")
	assert.Contains(p, printed, "out of order")
}

func obeysACancel(p project) {
	p.define(`
  first: {ASK, prompt: "[[run touch started; sleep 600]]", on_success: done}`)
	command, output := p.start(false, "allow")
	p.await("started")
	require.NotEmpty(p, p.processes())
	require.NoError(p, command.Process.Signal(os.Interrupt))
	status, _ := p.finish(command, output)
	assert.Equal(p, 130, status)
	assert.EventuallyWithT(p, func(c *assert.CollectT) { assert.Empty(c, p.processes()) }, 10*time.Second, 100*time.Millisecond)
}
