//go:build e2e

// Package agents tests awf with a real agent and a mock model. run.sh starts it, once for each agent.
package agents

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var agent = os.Getenv("E2E_AGENT")

func TestMain(m *testing.M) {
	if agent == "" {
		println("start these tests with e2e/agents/run.sh")
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// project is a directory with one workflow, flow, and one way to run it.
type project struct {
	*testing.T
	dir    string
	served bool
}

// bothWays runs a test through awf run, and through awf acp serve.
func bothWays(t *testing.T, test func(project)) {
	for _, way := range []string{"run", "serve"} {
		t.Run(way, func(t *testing.T) { test(project{t, t.TempDir(), way == "serve"}) })
	}
}

// define writes the workflow. In its states, ASK opens an agent state and $DIR is the project.
func (p project) define(states string) {
	text := "name: flow\nstates:\n  initial: first\n  done: {type: terminal}" + states + "\n"
	text = strings.NewReplacer("ASK", "type: agent, provider: "+agent, "$DIR", p.dir).Replace(text)
	require.NoError(p, os.MkdirAll(filepath.Join(p.dir, ".awf/workflows"), 0o755))
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, ".awf/workflows/flow.yaml"), []byte(text), 0o644))
}

// start runs or resumes the workflow. The policy answers in place of a person: when served, as the editor.
func (p project) start(resume bool, policy string) (*exec.Cmd, *bytes.Buffer) {
	args, text := []string{"run", "flow"}, "/flow"
	if resume {
		args, text = []string{"resume"}, "/resume"
	}
	if args = append(args, "--permissions", policy); p.served {
		args = []string{"acp", "prompt", "--session", "thread", "--permissions", policy, text, "--", "awf", "acp", "serve"}
	}
	command, output := exec.CommandContext(p.Context(), "awf", args...), &bytes.Buffer{}
	command.Dir, command.Stdout, command.Stderr = p.dir, output, output
	require.NoError(p, command.Start())
	return command, output
}

func (p project) finish(command *exec.Cmd, output *bytes.Buffer) (int, string) {
	_ = command.Wait()
	p.Cleanup(func() {
		if p.Failed() {
			p.Log(output)
		}
	})
	return command.ProcessState.ExitCode(), output.String()
}

func (p project) succeed(resume bool, policy string) string {
	status, output := p.finish(p.start(resume, policy))
	require.Zero(p, status)
	return output
}

func (p project) read(name string) string {
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p, err)
	return string(text)
}

func (p project) holds(name, pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(p.read(name))
}

func (p project) await(name string) {
	require.Eventually(p, func() bool {
		_, err := os.Stat(filepath.Join(p.dir, name))
		return err == nil
	}, time.Minute, 20*time.Millisecond)
}

func TestTheReplyIsTheOutput(t *testing.T) {
	bothWays(t, func(p project) {
		p.define(`
  first: {ASK, prompt: "[[say the answer]]", on_success: keep}
  keep: {type: step, command: 'printf %s "{{.states.first.Output}}|{{.states.first.TokensUsed}}" > out', on_success: done}`)
		output := p.succeed(false, "deny")
		assert.NotRegexp(p, "has no mode|did not show", output)
		if p.served {
			assert.Contains(p, output, "the answer")
		}
		assert.Equal(p, "the answer|107", p.read("out"))
	})
}

func TestAnAllowedEditIsMade(t *testing.T) {
	bothWays(t, func(p project) {
		p.define(`
  first: {ASK, prompt: "[[write $DIR/made.txt]]", on_success: done}`)
		assert.NotContains(p, p.succeed(false, "allow-edits"), "Preparing file")
		assert.Equal(p, "written by the model\n", p.read("made.txt"))
	})
}

func TestADeniedEditIsNotMade(t *testing.T) {
	bothWays(t, func(p project) {
		p.define(`
  first: {ASK, prompt: "[[write $DIR/made.txt]]", on_success: done}`)
		status, output := p.finish(p.start(false, "deny"))
		assert.NoFileExists(p, filepath.Join(p.dir, "made.txt"))
		assert.Regexp(p, "(?i)denied.*policy", output)
		if agent == "claude" || agent == "gemini" {
			assert.Zero(p, status, "its model goes on after a denial")
		} else {
			assert.NotZero(p, status, "it stops without a reply")
		}
	})
}

func TestWithNobodyToAskACommandFailsTheStep(t *testing.T) {
	p := project{T: t, dir: t.TempDir()}
	p.define(`
  first: {ASK, prompt: "[[run touch made.txt]]", on_success: done}`)
	status, output := p.finish(p.start(false, "ask"))
	assert.Equal(p, 3, status)
	assert.Contains(p, output, "--permissions")
	assert.NoFileExists(p, filepath.Join(p.dir, "made.txt"))
}

func TestASessionIsContinuedAlsoAfterARestart(t *testing.T) {
	bothWays(t, func(p project) {
		p.define(`
  first: {ASK, prompt: "Remember aubergine.", system_prompt: "Speak like a lighthouse.", conversation: {}, on_success: second}
  second: {ASK, prompt: "Remember basalt. [[dump $DIR/second.json]]", conversation: {continue_from: first}, on_success: fresh}
  fresh: {ASK, prompt: "[[dump $DIR/fresh.json]]", on_success: gap}
  gap: {type: step, command: "test -e again || { touch again; exit 1; }", on_success: third}
  third: {ASK, prompt: "[[dump $DIR/third.json]]", conversation: {continue_from: second}, on_success: edit}
  edit: {ASK, prompt: "[[write $DIR/made.txt]]", conversation: {continue_from: third}, on_success: keep, on_failure: keep}
  keep: {type: step, command: 'printf %s "{{.states.third.Output}}" > out', on_success: done}`)
		status, _ := p.finish(p.start(false, "deny"))
		require.Equal(p, 3, status)
		assert.True(p, p.holds("second.json", "aubergine"))
		assert.True(p, p.holds("second.json", "lighthouse"), "the system prompt reaches the model")
		assert.False(p, p.holds("fresh.json", "aubergine|lighthouse"))
		p.succeed(true, "deny")
		assert.True(p, p.holds("third.json", "aubergine.*basalt"))
		assert.Equal(p, "dumped", p.read("out"), "no replay is in the output")
		assert.NoFileExists(p, filepath.Join(p.dir, "made.txt"), "a session that is brought back still asks")
	})
}

func TestACancelEndsTheTurnAndTheAgent(t *testing.T) {
	bothWays(t, func(p project) {
		sleep := "sleep 600." + strconv.Itoa(os.Getpid())
		p.define(`
  first: {ASK, prompt: "[[run touch started; ` + sleep + `]]", on_success: done}`)
		command, output := p.start(false, "allow")
		p.await("started")
		require.NoError(p, command.Process.Signal(os.Interrupt))
		status, _ := p.finish(command, output)
		assert.Equal(p, 130, status)
		installs := filepath.Dir(filepath.Dir(os.Getenv("HOME"))) + "/agents/"
		left := regexp.MustCompile(`(?m)^(` + sleep + `|.*` + regexp.QuoteMeta(installs) + `.*)$`)
		assert.EventuallyWithT(p, func(c *assert.CollectT) {
			running, err := exec.Command("ps", "-e", "-o", "args").Output()
			require.NoError(c, err)
			assert.Empty(c, left.FindAllString(string(running), -1))
		}, 10*time.Second, 100*time.Millisecond)
	})
}

func TestAModelErrorFailsTheStep(t *testing.T) {
	bothWays(t, func(p project) {
		p.define(`
  first: {ASK, prompt: "[[fail]]", on_success: done}`)
		status, output := p.finish(p.start(false, "deny"))
		assert.Equal(p, 3, status)
		assert.Contains(p, output, "out of order")
	})
}

func TestTheModelAndALargePromptArrive(t *testing.T) {
	p := project{T: t, dir: t.TempDir()}
	model := map[string][2]string{
		"claude": {"haiku", `"model":"claude-haiku`}, "codex": {"gpt-5.5", `"model":"gpt-5.5"`},
		"gemini": {"gemini-2.5-pro", "/gemini-2.5-pro:"}, "opencode": {"mock/m2", `"model":"m2"`},
	}[agent]
	p.define(`
  first: {ASK, prompt: "` + strings.Repeat("word ", 80_000) + `lastword [[dump $DIR/seen.json]]", options: {model: ` + model[0] + `}, on_success: done}`)
	p.succeed(false, "deny")
	assert.Contains(p, p.read("seen.json.path")+p.read("seen.json"), model[1])
	assert.GreaterOrEqual(p, strings.Count(p.read("seen.json"), "word "), 80_000)
}

func TestAToolListIsEnforcedOrRefused(t *testing.T) {
	p := project{T: t, dir: t.TempDir()}
	p.define(`
  first: {ASK, prompt: "[[dump $DIR/all.json]]", conversation: {}, on_success: narrow}
  narrow: {ASK, prompt: "[[dump $DIR/narrow.json]]", options: {allowed_tools: Read}, on_success: later}
  later: {ASK, prompt: "[[run touch later]]", options: {allowed_tools: Read}, permissions: allow, conversation: {continue_from: first}, on_success: listed}
  listed: {ASK, prompt: "[[run touch listed]]", options: {allowed_tools: "Bash(touch:*)"}, on_success: more}
  more: {ASK, prompt: "[[run touch a && mkdir unlisted]]", options: {allowed_tools: "Bash(touch:*)"}, permissions: allow, on_success: done}`)
	command := exec.Command("awf", "run", "flow")
	command.Dir = p.dir
	output, err := command.CombinedOutput()
	if agent != "claude" {
		assert.Equal(p, 2, command.ProcessState.ExitCode())
		assert.Contains(p, string(output), "options.allowed_tools")
		return
	}
	require.NoError(p, err, string(output))
	assert.True(p, p.holds("all.json", `"name":"Write"`))
	assert.True(p, p.holds("narrow.json", `"name":"Read"`))
	assert.False(p, p.holds("narrow.json", `"name":"(Write|Bash)"`))
	assert.NoFileExists(p, filepath.Join(p.dir, "later"))
	assert.FileExists(p, filepath.Join(p.dir, "listed"))
	assert.NoDirExists(p, filepath.Join(p.dir, "unlisted"))
}

func TestClaudeLosesDeniedToolsAndKeepsToItsLimits(t *testing.T) {
	if agent != "claude" {
		t.Skip("only Claude takes these options")
	}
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

func TestOpenCodeKeepsWhatItsUserDenied(t *testing.T) {
	if agent != "opencode" {
		t.Skip("awf adds to the rules of no other agent")
	}
	p := project{T: t, dir: t.TempDir()}
	rules := `{"permission": {"*": "deny", "read": "allow", "bash": {"*": "allow", "touch no*": "deny"}}}`
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, "opencode.json"), []byte(rules), 0o644))
	p.define(`
  first: {ASK, prompt: "[[write $DIR/made.txt]]", on_success: never, on_failure: never}
  never: {ASK, prompt: "[[run touch no]]", on_success: fine, on_failure: fine}
  fine: {ASK, prompt: "[[run touch yes]]", on_success: done}`)
	status, _ := p.finish(p.start(false, "deny"))
	assert.Equal(p, 3, status)
	assert.NoFileExists(p, filepath.Join(p.dir, "yes"), "what its rules allow is asked for")
	p.succeed(false, "allow")
	assert.FileExists(p, filepath.Join(p.dir, "yes"))
	assert.NoFileExists(p, filepath.Join(p.dir, "no"))
	assert.NoFileExists(p, filepath.Join(p.dir, "made.txt"))
}

func TestPlanModeChangesNothingUnderAnyPolicy(t *testing.T) {
	p := project{T: t, dir: t.TempDir()}
	p.define(`
  first: {ASK, prompt: "[[write $DIR/made.txt]]", options: {mode: plan}, on_success: second, on_failure: second}
  second: {ASK, prompt: "[[run touch made.txt]]", options: {mode: plan}, on_success: third, on_failure: third}
  third: {ASK, prompt: "[[say a plan]]", options: {mode: plan}, on_success: done}`)
	p.succeed(false, "allow")
	assert.NoFileExists(p, filepath.Join(p.dir, "made.txt"))
}
