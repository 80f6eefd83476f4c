package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scatterScript starts a job in each way that leaves a process group, and waits. Each job adds its id to pids.
// On a second run it lists those that still live, and exits.
const scatterScript = `if [ -e pids ]; then
	for pid in $(cat pids); do grep -s '^State:.[^Z]' /proc/$pid/status; done > survivors
	exit 0
fi
job='echo $$ >> pids; exec sleep 300'
timeout 300 sh -c "$job" &
bash -c 'set -m; sh -c "$0" & wait' "$job" &
setsid sh -c "$job" &
(env -i PATH="$PATH" setsid sh -c "$job" </dev/null >/dev/null 2>&1 &)
[ ! -e stubborn ] || job="trap '' INT TERM; $job"
setsid sh -c "$job" &
wait
`

const scatteredJobs = 5

// scatterAgent runs scatterScript for each prompt. It answers a cancel, but leaves the script running.
const scatterAgent = `answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"result\":$2}"; }
while read -r frame; do
	id=$(echo "$frame" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $frame in
	*'"initialize"'*) answer $id '{"protocolVersion":1}' ;;
	*'"session/new"'*) answer $id '{"sessionId":"s"}' ;;
	*'"session/cancel"'*) answer $prompt '{"stopReason":"cancelled"}' ;;
	*'"session/prompt"'*)
		prompt=$id
		if [ -e pids ]; then
			sh scatter.sh
			echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"ok"}}}}'
			answer $id '{"stopReason":"end_turn"}'
		else
			sh scatter.sh </dev/null >/dev/null &
		fi ;;
	esac
done
`

// scatterStates holds the keys of a state that runs scatterScript, by what runs it.
var scatterStates = map[string]string{
	"step":      "type: step, command: sh scatter.sh",
	"hook":      "type: step, command: 'true', hooks: {pre: [{command: sh scatter.sh}]}",
	"agent":     "type: agent, provider: scatter, prompt: go",
	"operation": "type: operation, operation: notify.send, inputs: {backend: desktop, message: hi}",
}

func newScatterSandbox(t *testing.T, states string) *sandbox {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can follow a daemon")
	}
	t.Parallel()
	d := newSandbox(t, map[string]string{"w": states})
	d.write("scatter.sh", scatterScript)
	d.write("agent.sh", scatterAgent)
	d.write(".awf/config.yaml", "agents:\n  scatter: {command: [sh, agent.sh]}\n")
	d.write("bin/notify-send", "#!/bin/sh\nexec sh scatter.sh\n")
	bin := filepath.Join(d.dir, "bin")
	require.NoError(t, os.Chmod(filepath.Join(bin, "notify-send"), 0o700))
	for _, name := range []string{"timeout", "setsid"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	d.environ = append(d.environ, "PATH="+bin+":"+linkSystemTools(t))
	return d
}

// processStatus returns a field of /proc/PID/status, or "" for a process that is gone.
func processStatus(pid, field string) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// jobsIn counts the scattered jobs that are in one of some states, given by their letters.
func (d *sandbox) jobsIn(states string) (count int) {
	for pid := range strings.FieldsSeq(d.read("pids")) {
		if state := processStatus(pid, "State"); state != "" && strings.Contains(states, state[:1]) {
			count++
		}
	}
	return count
}

func (d *sandbox) livingJobs() int { return d.jobsIn("RSDT") }

func (d *sandbox) awaitJobs() {
	d.until("the jobs start", func() bool { return d.livingJobs() == scatteredJobs })
}

func (d *sandbox) startRun() *exec.Cmd {
	run := d.command("run", "w")
	require.NoError(d, run.Start())
	return run
}

func (d *sandbox) assertNoJobOutlivedItsState() {
	assert.FileExists(d, filepath.Join(d.dir, "survivors"))
	assert.Empty(d, d.read("survivors"))
}

func TestACancelEndsAllThatAStateStarted(t *testing.T) {
	for kind, keys := range scatterStates {
		states := "first: {" + keys + ", on_success: done}"
		t.Run(kind+" on Ctrl-C", func(t *testing.T) {
			d := newScatterSandbox(t, states)
			run := d.startRun()
			d.awaitJobs()
			require.NoError(t, syscall.Kill(-run.Process.Pid, syscall.SIGINT))
			assert.EqualError(t, run.Wait(), "exit status 130")
			assert.Zero(t, d.livingJobs())
		})
		t.Run(kind+" on awf cancel", func(t *testing.T) {
			d := newScatterSandbox(t, states)
			run := d.startRun()
			d.awaitJobs()
			d.awf(0, "cancel")
			assert.Zero(t, d.livingJobs())
			assert.EqualError(t, run.Wait(), "exit status 130")
		})
		t.Run(kind+" on an editor's stop", func(t *testing.T) {
			d := newScatterSandbox(t, states)
			w := d.openWindow()
			w.send("new", "session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, d.dir))
			opened, _ := w.response()
			session := opened.Get("result.sessionId").Str
			w.send("prompt", "session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":"/w"}]}`, session))
			go func() {
				if assert.Eventually(t, func() bool { return d.livingJobs() == scatteredJobs }, waitLimit, 5*time.Millisecond) {
					fmt.Fprintf(w.in, `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%q}}`+"\n", session)
				}
			}()
			response, messages := w.response()
			assert.Equal(t, "cancelled", response.Get("result.stopReason").Str, messages)
			assert.Zero(t, d.livingJobs())
		})
	}
}

func TestTheNextStateNeverRunsBesideOneThatTimedOut(t *testing.T) {
	for kind, keys := range scatterStates {
		t.Run(kind, func(t *testing.T) {
			d := newScatterSandbox(t, "first: {"+keys+", timeout: 3, on_success: done, on_failure: look}\n"+
				"  look: {type: step, command: 'touch pids; sh scatter.sh', on_success: done}")
			d.awf(0, "run", "w")
			d.assertNoJobOutlivedItsState()
		})
	}
}

func TestAResumeNeverRunsBesideWhatAKilledAwfLeft(t *testing.T) {
	for kind, keys := range scatterStates {
		t.Run(kind, func(t *testing.T) {
			d := newScatterSandbox(t, "first: {"+keys+", on_success: done}")
			d.write("stubborn", "")
			run := d.startRun()
			d.awaitJobs()
			require.NoError(t, syscall.Kill(-run.Process.Pid, syscall.SIGKILL))
			require.Error(t, run.Wait())
			d.awf(0, "resume")
			d.assertNoJobOutlivedItsState()
		})
	}
}

func TestAResumeEndsWhatIsLeftWhenTheWatcherWasKilledToo(t *testing.T) {
	d := newScatterSandbox(t, "first: {"+scatterStates["step"]+", on_success: done}")
	run := d.startRun()
	d.awaitJobs()
	commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	watcher := 0
	for _, path := range commandLines {
		pid := filepath.Base(filepath.Dir(path))
		if text, _ := os.ReadFile(path); processStatus(pid, "PPid") == strconv.Itoa(run.Process.Pid) && strings.Contains(string(text), "__end-orphans") {
			watcher, _ = strconv.Atoi(pid)
		}
	}
	require.NotZero(t, watcher)
	require.NoError(t, syscall.Kill(watcher, syscall.SIGKILL))
	require.NoError(t, run.Process.Kill())
	require.Error(t, run.Wait())
	d.awf(0, "resume")
	d.assertNoJobOutlivedItsState()
}

func TestWhatAFinishedStepLeftOutlivesAKillAndCanWrite(t *testing.T) {
	d := newScatterSandbox(t, `first: {type: step, command: 'sh server.sh &', on_success: next}
  next: {`+scatterStates["step"]+", on_success: done}")
	d.write("server.sh", `while [ ! -e go ] && [ -e server.sh ]; do sleep 0.05; done; echo log && echo log >&2 && echo yes > served`)
	run := d.startRun()
	d.awaitJobs()
	require.NoError(t, run.Process.Kill())
	require.Error(t, run.Wait())
	d.until("the running step's jobs end", func() bool { return d.livingJobs() == 0 })
	d.write("go", "")
	d.until("the server writes", func() bool { return d.read("served") == "yes\n" })
}

func TestCtrlZStopsTheStepsAndTheirClock(t *testing.T) {
	const limit = 4 * time.Second
	d := newScatterSandbox(t, "first: {type: step, command: 'sh scatter.sh & until [ -e go ]; do sleep 0.02; done; kill $(cat pids)', timeout: "+limit.String()+", on_success: done}")
	run := d.startRun()
	d.awaitJobs()
	require.NoError(t, syscall.Kill(-run.Process.Pid, syscall.SIGTSTP))
	d.until("awf stops", func() bool { return strings.HasPrefix(processStatus(strconv.Itoa(run.Process.Pid), "State"), "T") })
	d.until("the jobs stop", func() bool { return d.jobsIn("T") == scatteredJobs })
	d.write("go", "")
	time.Sleep(limit)
	require.NoError(t, syscall.Kill(-run.Process.Pid, syscall.SIGCONT))
	assert.NoError(t, run.Wait())
}

func TestAStepThatExitedWhileAwfWasStoppedIsNoTimeout(t *testing.T) {
	const limit = 2 * time.Second
	d := newScatterSandbox(t, "first: {type: step, command: 'echo $$ > pids; kill -STOP $PPID', timeout: "+limit.String()+", on_success: done}")
	run := d.startRun()
	d.until("the step exits", func() bool { return d.read("pids") != "" && d.livingJobs() == 0 })
	time.Sleep(limit)
	require.NoError(t, run.Process.Signal(syscall.SIGCONT))
	assert.NoError(t, run.Wait())
}

func TestCancelSaysWhatItWaitsFor(t *testing.T) {
	d := newScatterSandbox(t, "first: {"+scatterStates["step"]+", on_success: done}")
	run := d.startRun()
	d.awaitJobs()
	require.NoError(t, run.Process.Signal(syscall.SIGSTOP))
	said, err := os.Create(filepath.Join(d.dir, "said"))
	require.NoError(t, err)
	defer said.Close()
	cancel := d.command("cancel")
	cancel.Stderr = said
	require.NoError(t, cancel.Start())
	d.until("cancel speaks", func() bool { return strings.Contains(d.read("said"), "Ctrl-Z") })
	assert.Contains(t, d.read("said"), "at step first")
	require.NoError(t, run.Process.Signal(syscall.SIGCONT))
	assert.NoError(t, cancel.Wait())
	assert.EqualError(t, run.Wait(), "exit status 130")
}

func TestAHundredBranchesRunWithFewOpenFiles(t *testing.T) {
	t.Parallel()
	var names []string
	var states strings.Builder
	for i := range 100 {
		names = append(names, fmt.Sprint("b", i))
		fmt.Fprintf(&states, "  b%d: {type: step, command: 'seq 9000; seq 9000 >&2; sleep 1; echo >> ran'}\n", i)
	}
	d := newSandbox(t, map[string]string{"w": "first: {type: parallel, parallel: [" + strings.Join(names, ", ") + "], on_success: done}\n" + states.String()})
	run := d.program(t.Context(), "sh", "-c", `ulimit -n 256; exec "$0" run w -q`, d.command().Path)
	output, err := run.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Len(t, d.read("ran"), 100)
}

func TestAStepMeansTheSameForAUserOfZsh(t *testing.T) {
	zsh, err := exec.LookPath("zsh")
	if err != nil {
		t.Skip("zsh is not installed")
	}
	d := newSandbox(t, map[string]string{"w": `first: {type: step, script_file: plain.sh, on_success: asked}
  asked: {type: step, script_file: asked.zsh, on_success: done}`})
	d.write(".awf/workflows/plain.sh", `files='a b'; path=x; rm -f *.tmp && for f in $files; do echo "$f\n"; done > out`)
	d.write(".awf/workflows/asked.zsh", "#!"+zsh+"\necho ${ZSH_VERSION:+zsh} >> out")
	d.environ = append(d.environ, "SHELL="+zsh)
	d.awf(0, "run", "w")
	assert.Equal(t, "a\\n\nb\\n\nzsh\n", d.read("out"))
}
