//go:build e2e

package agents

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tokensPerAnswer is what the mock model reports for each of its answers.
const tokensPerAnswer = 107

// served counts the model's answers of a kind so far: "task" or "side".
func served(kind string) int {
	lines, _ := os.ReadFile(filepath.Join(os.Getenv("HOME"), "served")) // The file is missing before the first answer.
	return strings.Count(string(lines), kind)
}

type usage struct {
	Tokens       int
	Cost         float64
	CostComplete bool `json:"cost_complete"`
}

// The run has a turn with a tool call, a second turn of that session, and a third in a new process.
func TestTokenTotalsEqualWhatTheModelServed(t *testing.T) {
	only(t, "claude", "codex", "gemini", "opencode", "opencode2")
	p := project{T: t, dir: t.TempDir()}
	p.define(`
  first: {ASK, prompt: "[[run true]]", conversation: {}, on_success: second}
  second: {ASK, prompt: "[[say two]]", conversation: {continue_from: first}, on_success: gate}
  gate: {type: step, command: "test -e go || { touch go; exit 1; }", on_success: third}
  third: {ASK, prompt: "[[say three]]", conversation: {continue_from: second}, on_success: done}`)
	task, side := served("task"), served("side")
	exit, _ := p.finish(p.start(false, "allow"))
	require.Equal(t, 3, exit)
	p.succeed(true, "allow")
	task, side = served("task")-task, served("side")-side

	command := exec.CommandContext(t.Context(), "awf", "status", "-f", "json")
	command.Dir = p.dir
	printed, err := command.Output()
	require.NoError(t, err)
	var status struct {
		Usage usage
		Steps []struct{ Usage usage }
	}
	require.NoError(t, json.Unmarshal(printed, &status))
	t.Logf("served %d answers for the task and %d beside it; awf counted %+v", task, side, status)

	require.Equal(t, 4, task)
	assert.Equal(t, agent == "claude", status.Usage.CostComplete, "only Claude has a price for the mock model")
	switch agent {
	case "opencode": // It counts only the last call of a turn.
		assert.Equal(t, (task-1)*tokensPerAnswer, status.Usage.Tokens)
	case "claude":
		assert.Equal(t, (task+side)*tokensPerAnswer, status.Usage.Tokens)
		perAnswer := status.Usage.Cost / float64(task+side)
		assert.Positive(t, perAnswer)
		assert.InDelta(t, perAnswer, status.Steps[3].Usage.Cost, 1e-8, "a restored session's earlier cost counts once")
	default:
		assert.Equal(t, task*tokensPerAnswer, status.Usage.Tokens)
	}
}
