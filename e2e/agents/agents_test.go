//go:build e2e

package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOptionsAndCounts(t *testing.T) {
	inOneRun(t,
		check{"tokens", tokensAreTheAgentsOwnCount},
		check{"cut", anAnswerCutAtTheTokenLimitFailsTheStep},
		check{"model", theModelAndALargePromptArrive},
		check{"tools", aToolListHoldsWhenPermissionsAreSkipped},
	)
}

func tokensAreTheAgentsOwnCount(p part) {
	only(p.T, "claude", "codex", "gemini", "opencode", "opencode2", "kilo", "copilot") // Qwen's answer to a prompt has no count.
	_, printed := p.take(turn{prompt: "[[say the answer]]"})
	wanted := " 107 tokens"
	if agent == "claude" { // It also counts the call that names the session, if that has ended by then.
		wanted = " (107|214) tokens"
	}
	assert.Regexp(p, wanted, printed)
}

func anAnswerCutAtTheTokenLimitFailsTheStep(p part) {
	only(p.T, "claude", "codex", "opencode2") // The others end such a turn as they end any other.
	outcomes, _ := p.take(turn{prompt: "[[cut A PART]]"})
	assert.Equal(p, "failed", outcomes[0].status)
}

func theModelAndALargePromptArrive(p part) {
	only(p.T, "claude", "codex", "gemini", "opencode", "opencode2", "kilo") // The others know only one mock model.
	model := map[string]struct{ option, sent string }{
		"claude":   {"haiku", `"model":"claude-haiku`},
		"codex":    {"gpt-5.5", `"model":"gpt-5.5"`},
		"gemini":   {"gemini-2.5-pro", "/gemini-2.5-pro:"},
		"opencode": {"mock/m2", `"model":"m2"`},
		"kilocode": {"mock/m2", `"model":"m2"`},
	}[provider]
	p.take(turn{strings.Repeat("word ", 80_000) + "lastword [[dump $DIR/seen.json]]", "options: {model: " + model.option + "}"})
	assert.Contains(p, p.read("seen.json.path")+p.read("seen.json"), model.sent)
	assert.GreaterOrEqual(p, strings.Count(p.read("seen.json"), "word "), 80_000)
}

func aToolListHoldsWhenPermissionsAreSkipped(p part) {
	options := func(tools string) string {
		return `options: {dangerously_skip_permissions: true, allowedTools: "` + tools + `"}`
	}
	p.take(
		turn{"[[run touch listed]]", options("Read,Bash")},
		turn{"[[write $DIR/unlisted.txt]]", options("Read,Bash")},
		turn{"[[write $DIR/listed.txt]]", options("Read,Edit,Write")},
		turn{"[[run touch unlisted]]", options("Read,Edit,Write")},
	)
	assert.FileExists(p, p.path("listed"))
	assert.FileExists(p, p.path("listed.txt"))
	assert.NoFileExists(p, p.path("unlisted"))
	assert.NoFileExists(p, p.path("unlisted.txt"))
}

func TestAnEditorsSessionIsContinuedAlsoAfterARestart(t *testing.T) {
	p := project{T: t, dir: t.TempDir(), served: true}
	p.define(`
  first: {ASK, prompt: "Remember aubergine.", system_prompt: "Speak like a lighthouse.", conversation: {}, on_success: second}
  second: {ASK, prompt: "Remember basalt. [[dump $DIR/second.json]]", conversation: {continue_from: first}, on_success: fresh}
  fresh: {ASK, prompt: "[[dump $DIR/fresh.json]]", on_success: allowed}
  allowed: {ASK, prompt: "[[write $DIR/allowed.txt]]", on_success: gap}
  gap: {type: step, command: "test -e again || { touch again; exit 1; }", on_success: third}
  third: {ASK, prompt: "[[dump $DIR/third.json]]", conversation: {continue_from: second}, on_success: edit}
  edit: {ASK, prompt: "[[write $DIR/made.txt]]", conversation: {continue_from: third}, on_success: keep, on_failure: keep}
  keep: {type: step, command: 'printf %s "{{.states.third.Output}}" > out', on_success: done}`)
	status, printed := p.finish(p.start(false, "allow-edits"))
	require.Equal(p, 3, status)
	assert.FileExists(p, p.path("allowed.txt"), "the editor's yes reaches the agent")
	assert.Contains(p, printed, "finished", "the reply reaches the editor")
	assert.NotContains(p, printed, "Preparing file")
	assert.True(p, p.holds("second.json", "aubergine"))
	assert.True(p, p.holds("second.json", "lighthouse"), "the system prompt reaches the model")
	assert.False(p, p.holds("fresh.json", "aubergine|lighthouse"))
	p.succeed(true, "deny")
	assert.True(p, p.holds("third.json", "aubergine.*basalt"))
	assert.Equal(p, "dumped", p.read("out"), "no replay is in the output")
	assert.NoFileExists(p, filepath.Join(p.dir, "made.txt"), "a session that is brought back still asks")
}

func TestAToolListIsEnforcedOrRefused(t *testing.T) {
	p := project{T: t, dir: t.TempDir()}
	p.define(`
  first: {ASK, prompt: "[[dump $DIR/all.json]]", conversation: {}, on_success: narrow}
  narrow: {ASK, prompt: "[[dump $DIR/narrow.json]]", options: {allowed_tools: Read}, on_success: later}
  later: {ASK, prompt: "[[run touch later]]", options: {allowed_tools: Read}, permissions: allow, conversation: {continue_from: first}, on_success: listed, on_failure: listed}
  listed: {ASK, prompt: "[[run touch listed]]", options: {allowed_tools: "Bash(touch:*)"}, on_success: more}
  more: {ASK, prompt: "[[run touch a && mkdir unlisted]]", options: {allowed_tools: "Bash(touch:*)"}, permissions: allow, on_success: done, on_failure: done}`)
	command := exec.Command("awf", "run", "flow")
	command.Dir = p.dir
	output, err := command.CombinedOutput()
	if agent != "claude" && agent != "copilot" {
		assert.Equal(p, 2, command.ProcessState.ExitCode())
		assert.Contains(p, string(output), "options.allowed_tools")
		return
	}
	require.NoError(p, err, string(output))
	assert.True(p, p.holds("all.json", `"name":"(Write|create)"`))
	assert.True(p, p.holds("narrow.json", `"name":"(Read|view)"`))
	assert.False(p, p.holds("narrow.json", `"name":"(Write|Bash|create|bash)"`))
	assert.NoFileExists(p, filepath.Join(p.dir, "later"))
	assert.FileExists(p, filepath.Join(p.dir, "listed"))
	assert.NoDirExists(p, filepath.Join(p.dir, "unlisted"))
}

func TestClaudeLosesDeniedToolsAndKeepsToItsLimits(t *testing.T) {
	only(t, "claude")
	p := project{T: t, dir: t.TempDir()}
	p.define(`
  first: {ASK, prompt: "[[dump $DIR/seen.json]]", options: {denied_tools: "Write, Bash"}, on_success: turns}
  turns: {ASK, prompt: "[[run touch a]]", options: {max_turns: 1}, on_success: done, on_failure: price}
  price: {ASK, prompt: "[[run touch b]]", options: {max_price: 0.000001}, on_success: done, on_failure: enough}
  enough: {ASK, prompt: "[[run touch c]]", options: {max_turns: 2, max_price: 5}, on_success: done}`)
	output := p.succeed(false, "allow")
	assert.True(p, p.holds("seen.json", `"name":"Read"`))
	assert.False(p, p.holds("seen.json", `"name":"(Write|Bash)"`))
	assert.Regexp(p, "(?s)turns failed: [^\n]*turns.*price failed: .*✓ enough", output)
}

func TestOpenCodeKeepsWhatItsUserDeniedAndAsksForTheRest(t *testing.T) {
	only(t, "opencode", "opencode2", "kilo")
	inOneRun(t, check{"rules", keepsToTheUsersRules})
}

func keepsToTheUsersRules(p part) {
	file, mode := "opencode.json", "build"
	if agent == "kilo" {
		file, mode = "kilo.json", "code"
	}
	rules := `{"permission": {"edit": "deny", "bash": {"*": "allow", "touch no*": "deny"}},
		"agent": {"` + mode + `": {"permission": {"bash": {"touch mode*": "allow"}}}, "general": {"permission": {"bash": "allow"}}}}`
	require.NoError(p, os.WriteFile(p.path(file), []byte(rules), 0o644))
	outcomes, _ := p.take(
		turn{"[[write $DIR/made.txt]]", "permissions: allow"},
		turn{"[[run touch no]]", "permissions: allow"},
		turn{"[[run touch yes]]", "permissions: allow"},
		turn{"[[run touch general]]", "permissions: deny"},
		turn{"[[run touch mode]]", "permissions: deny"},
		turn{"[[delegate ((run touch subagent))]]", "permissions: deny"},
		turn{"[[delegate ((run touch delegated))]]", "permissions: allow"},
	)
	assert.FileExists(p, p.path("yes"))
	if agent == "opencode2" {
		assert.FileExists(p, p.path("delegated"))
	} else {
		assert.Equal(p, outcome{"completed", "finished"}, outcomes[6], "a subagent that cannot ask does not wait for an answer")
	}
	for _, name := range []string{"made.txt", "no", "general", "mode", "subagent"} {
		assert.NoFileExists(p, p.path(name))
	}
}

func TestCopilotLosesDeniedTools(t *testing.T) {
	only(t, "copilot")
	inOneRun(t, check{"tools", losesDeniedTools})
}

func losesDeniedTools(p part) {
	outcomes, _ := p.take(
		turn{"[[run touch whole]]", "permissions: allow, options: {denied_tools: Bash}"},
		turn{"[[say the answer]]", "options: {denied_tools: Bash}"},
		turn{"[[run touch narrowed]]", `permissions: allow, options: {denied_tools: "Bash(touch:*)"}`},
		turn{"[[run mkdir other]]", `permissions: allow, options: {denied_tools: "Bash(touch:*)"}`},
		turn{"[[run touch denied]]", "permissions: deny"},
	)
	assert.Equal(p, outcome{"completed", "the answer"}, outcomes[1], "its notice of the lost tools is no reply")
	assert.Equal(p, "failed", outcomes[4].status, "it stops after a denial")
	assert.DirExists(p, p.path("other"))
	for _, name := range []string{"whole", "narrowed", "denied"} {
		assert.NoFileExists(p, p.path(name))
	}
}
