//go:build e2e

// Package agents tests awf with a real agent and a mock model. run.sh starts it, once for each agent.
package agents

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// agent is the name of the install under test, and provider is awf's name for it.
var agent, provider = os.Getenv("E2E_AGENT"), os.Getenv("E2E_PROVIDER")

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

// define writes the workflow. In its states, ASK opens an agent state and $DIR is the project.
func (p project) define(states string) {
	text := "name: flow\nstates:\n  initial: first\n  done: {type: terminal}" + states + "\n"
	text = strings.NewReplacer("ASK", "type: agent, provider: "+provider, "$DIR", p.dir).Replace(text)
	require.NoError(p, os.MkdirAll(filepath.Join(p.dir, ".awf/workflows"), 0o755))
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, ".awf/workflows/flow.yaml"), []byte(text), 0o644))
}

// start runs or resumes the workflow. The policy answers in place of a person: when served, as the editor.
// Without one, each state has its own.
func (p project) start(resume bool, policy string) (*exec.Cmd, *bytes.Buffer) {
	args, text := []string{"run", "flow"}, "/flow"
	if resume {
		args, text = []string{"resume"}, "/resume"
	}
	if p.served {
		args = []string{"acp", "prompt", "--session", "thread", "--permissions", policy, text, "--", "awf", "acp", "serve"}
	} else if policy != "" {
		args = append(args, "--permissions", policy)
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
	}, 3*time.Minute, 20*time.Millisecond)
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

// processes returns the command line of each process that works in the project.
func (p project) processes() []string {
	var found []string
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == p.dir {
			words, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			found = append(found, strings.ReplaceAll(string(words), "\x00", " "))
		}
	}
	return found
}

// only skips a test for all other agents.
func only(t *testing.T, agents ...string) {
	if !slices.Contains(agents, agent) {
		t.Skipf("this test is for %s", strings.Join(agents, ", "))
	}
}
