package process

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/run"
	"awf/internal/ports"
	"awf/internal/text/display"
)

var _ ports.Shell = (*Supervisor)(nil)

func supervisor(t testing.TB, shell string) *Supervisor {
	path, err := exec.LookPath(shell)
	if err != nil {
		t.Skipf("%s is not installed", shell)
	}
	s := NewSupervisor()
	s.shell = func() string { return path }
	t.Cleanup(s.Close)
	return s
}

func eachShell(t *testing.T, test func(*testing.T, *Supervisor)) {
	for _, shell := range []string{"sh", "bash", "zsh", "ksh", "mksh"} {
		t.Run(shell, func(t *testing.T) { test(t, supervisor(t, shell)) })
	}
}

func code(text string, variables ...run.Variable) run.Command {
	return run.Command{Script: run.Script{Code: text, Variables: variables}}
}

type outcome struct {
	status         int
	stdout, stderr string
}

func runScript(t *testing.T, s *Supervisor, command run.Command) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status, err := s.Run(t.Context(), command, &stdout, &stderr)
	require.NoError(t, err)
	return outcome{status, stdout.String(), stderr.String()}
}

// alive counts a zombie as dead.
func alive(pid string) bool {
	if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
		return !strings.Contains(string(stat), ") Z")
	}
	return exec.Command("sh", "-c", "kill -0 "+pid).Run() == nil
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 20*time.Second, 5*time.Millisecond)
}

func exists(path string) func() bool {
	return func() bool { _, err := os.Stat(path); return err == nil }
}

func TestStreamsAndStatusComeBackExactly(t *testing.T) {
	eachShell(t, func(t *testing.T, s *Supervisor) {
		assert.Equal(t, outcome{3, "out\n", "err"}, runScript(t, s, code("cat; echo out; printf err >&2; exit 3")))
		assert.Equal(t, outcome{7, "", ""}, runScript(t, s, code("exec >&- 2>&-; sleep 0.01; exit 7")))
		assert.Equal(t, -1, runScript(t, s, code("kill -9 $$")).status)
		assert.Len(t, runScript(t, s, code("head -c 3000000 /dev/zero")).stdout, 3000000)
	})
}

func TestOnlyAPOSIXLoginShellOtherThanZshIsUsed(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"fish", "zsh", "zsh-5.9", "ksh", "bash"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o700))
	}
	for _, c := range []struct{ shell, path, want string }{
		{dir + "/ksh", dir, dir + "/ksh"},
		{dir + "/zsh", dir, dir + "/bash"},
		{dir + "/zsh-5.9", dir, dir + "/bash"},
		{dir + "/fish", dir, dir + "/bash"},
		{dir + "/dash", dir, dir + "/bash"},
		{"zsh", dir, dir + "/bash"},
		{"", dir + "/none", "/bin/sh"},
	} {
		t.Setenv("SHELL", c.shell)
		t.Setenv("PATH", c.path)
		assert.Equal(t, c.want, NewSupervisor().ShellPath())
	}
}

func TestEnvironmentIsOverlaidWithoutTheToken(t *testing.T) {
	t.Setenv("AWF_TOKEN", "outer")
	t.Setenv("KEPT", "kept")
	t.Setenv("REPLACED", "old")
	link := filepath.Join(t.TempDir(), "a link")
	require.NoError(t, os.Symlink(t.TempDir(), link))
	command := code(`echo "${AWF_TOKEN-none} $KEPT $REPLACED $PWD"`)
	command.Dir, command.Env = link, []string{"REPLACED=new", "AWF_TOKEN=inner"}
	assert.Equal(t, "none kept new "+link+"\n", runScript(t, supervisor(t, "sh"), command).stdout)
}

func TestWhatCannotStartIsExplained(t *testing.T) {
	missing := code("true")
	missing.Dir = filepath.Join(t.TempDir(), "absent")
	for want, command := range map[string]run.Command{
		"the directory " + missing.Dir + " does not exist": missing,
		"cannot start /no/such/python":                     code("#!/no/such/python\n"),
		"names no interpreter":                             code("#!\n"),
		"NUL byte":                                         code("true", run.Variable{Name: "v", Value: "a\x00b"}),
	} {
		_, err := supervisor(t, "sh").Run(t.Context(), command, io.Discard, io.Discard)
		assert.ErrorContains(t, err, want)
	}
}

func TestValuesArriveByteForByte(t *testing.T) {
	eachShell(t, func(t *testing.T, s *Supervisor) {
		for _, value := range []string{"", "it's $(x) `y` \\ \"é\" \xff\x01\x7f\r\n\n", strings.Repeat("é's€\n\xff", 40_000)} {
			got := runScript(t, s, code(`printf %s "$v"`, run.Variable{Name: "v", Value: value}))
			if len(value) < maxArgument || !strings.HasSuffix(s.ShellPath(), "mksh") { // Its printf is a program.
				assert.Equal(t, outcome{0, value, ""}, got)
			}
		}
	})
}

func TestTheLargestOutputFitsInAValue(t *testing.T) {
	value := run.Variable{Name: "v", Value: strings.Repeat("0123456789abcde'", run.MaxOutput/16)}
	assert.Equal(t, outcome{0, strconv.Itoa(run.MaxOutput) + "\n", ""}, runScript(t, supervisor(t, "bash"), code(`echo ${#v}`, value)))
}

func TestFortyThousandValuesArrive(t *testing.T) {
	variables := make([]run.Variable, 40_000)
	for i := range variables {
		variables[i] = run.Variable{Name: fmt.Sprint("v", i), Value: fmt.Sprint(i)}
	}
	eachShell(t, func(t *testing.T, s *Supervisor) {
		assert.Equal(t, outcome{0, "0 999 1000 39999\n", ""}, runScript(t, s, code("echo $v0 $v999 $v1000 $v39999", variables...)))
	})
}

func TestValuesAreHiddenFromOtherProcesses(t *testing.T) {
	eachShell(t, func(t *testing.T, s *Supervisor) {
		got := runScript(t, s, code(`env; tr '\0' ' ' </proc/$$/cmdline; cat <&3; true`,
			run.Variable{Name: "v", Value: "hunter22"}, run.Variable{Name: "inner", Value: "shared", Export: true}))
		assert.NotContains(t, got.stdout, "hunter22")
		assert.Contains(t, got.stdout, "inner=shared\n")
		assert.Regexp(t, "(?i)bad file", got.stderr)
	})
}

func TestLineNumbersAndNameHold(t *testing.T) {
	s, file := supervisor(t, "bash"), filepath.Join(t.TempDir(), "my script.sh")
	for _, firstLine := range []string{"true", "# " + strings.Repeat("long", 50_000), "#!/usr/bin/env bash", "#!/bin/bash -eu -o pipefail", "#!/bin/bash -"} {
		command := code(firstLine+"\necho \"$LINENO $0 $# $v\"", run.Variable{Name: "v", Value: "a\nb"})
		command.File = file
		assert.Equal(t, outcome{0, "2 " + file + " 0 a\nb\n", ""}, runScript(t, s, command), display.Head(firstLine, 30))
	}
}

func TestLongCodeRuns(t *testing.T) {
	eachShell(t, func(t *testing.T, s *Supervisor) {
		assert.Equal(t, outcome{4, "20000\n", ""}, runScript(t, s, code("n=0\n"+strings.Repeat("n=$((n+1))\n", 20_000)+"echo $n; exit 4")))
	})
}

func TestAScriptCanTellThatItIsNotSourced(t *testing.T) {
	command := code("#!/usr/bin/env bash\nset -u\n[[ ${BASH_SOURCE[0]} == \"$0\" ]] && echo \"$LINENO $v\"", run.Variable{Name: "v", Value: "a\nb"})
	assert.Equal(t, outcome{0, "3 a\nb\n", ""}, runScript(t, supervisor(t, "bash"), command))
}

func TestAnyInterpreterRunsAScript(t *testing.T) {
	for interpreter, body := range map[string]string{"python3": "print(6 * 7)", "node": "console.log(String(6 * 7))", "perl": `print 6 * 7, "\n"`} {
		t.Run(interpreter, func(t *testing.T) {
			s := supervisor(t, interpreter)
			assert.Equal(t, outcome{0, "42\n", ""}, runScript(t, s, code("#!/usr/bin/env "+interpreter+"\n"+body)))
			left, _ := filepath.Glob(s.watcher.dir + "/*")
			assert.Equal(t, []string{s.watcher.list.Name()}, left)
		})
	}
}

func TestAScriptIsARealFileWithoutAMemoryDirectory(t *testing.T) {
	s, tempDir := supervisor(t, "python3"), t.TempDir()
	s.tempDirs = []string{filepath.Join(tempDir, "absent"), tempDir}
	assert.Equal(t, outcome{0, "[1, 4]\n", ""}, runScript(t, s, code(`#!/usr/bin/env -S python3 -B
import multiprocessing
def square(n): return n * n
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool: print(pool.map(square, [1, 2]))`)))
	s.Close()
	left, err := os.ReadDir(tempDir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAVerbatimScriptRunsInPlace(t *testing.T) {
	script := run.Script{Code: "#!/bin/sh\ncat \"$0\"", File: filepath.Join(t.TempDir(), "s"), Verbatim: true}
	require.NoError(t, os.WriteFile(script.File, []byte(script.Code), 0o600))
	assert.Equal(t, outcome{0, script.Code, ""}, runScript(t, supervisor(t, "sh"), run.Command{Script: script}))
}

func TestABackgroundChildOutlivesItsStepAndCanWrite(t *testing.T) {
	s := supervisor(t, "sh")
	command := code(`(while [ ! -e go ] && [ -d "$PWD" ]; do sleep 0.01; done; head -c 300000 /dev/zero && touch wrote) & echo ok`)
	command.Dir = t.TempDir()
	assert.Equal(t, outcome{0, "ok\n", ""}, runScript(t, s, command))
	s.Close()
	require.NoError(t, os.WriteFile(command.Dir+"/go", nil, 0o600))
	eventually(t, exists(command.Dir+"/wrote"))
}

// cancelOnceReady cancels a command when it has printed a line, and returns that line and the rest.
func cancelOnceReady(t *testing.T, s *Supervisor, text string) (line, rest string) {
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	go func() {
		_, err := s.Run(ctx, code(text), writer, io.Discard)
		writer.CloseWithError(err)
	}()
	lines := bufio.NewReader(reader)
	line, err := lines.ReadString('\n')
	cancel()
	require.NoError(t, err)
	after, err := io.ReadAll(lines)
	require.NoError(t, err)
	return strings.TrimSpace(line), string(after)
}

func TestCancelLetsAStepCleanUp(t *testing.T) {
	s := supervisor(t, "sh")
	s.grace = time.Hour
	pid, rest := cancelOnceReady(t, s, `trap 'echo bye; exit' INT; sh -c 'echo $$; exec sleep 100' & wait`)
	assert.Equal(t, "bye\n", rest)
	assert.False(t, alive(pid))
}

func TestCancelKillsWhatIgnoresItAfterTheShellDied(t *testing.T) {
	s := supervisor(t, "sh")
	s.grace = 50 * time.Millisecond
	pid, _ := cancelOnceReady(t, s, `sh -c 'trap "" INT TERM; echo $$; exec sleep 100' & wait`)
	assert.False(t, alive(pid))
}

func TestStepsBeyondTheBoundWait(t *testing.T) {
	s := supervisor(t, "sh")
	s.steps = make(chan struct{}, 1)
	command := code("mkdir mine && sleep 0.01 && rmdir mine")
	command.Dir = t.TempDir()
	var steps sync.WaitGroup
	for range 5 {
		steps.Go(func() { assert.Equal(t, outcome{}, runScript(t, s, command)) })
	}
	steps.Wait()
}

func BenchmarkStep(b *testing.B) {
	s := supervisor(b, "sh")
	for name, command := range map[string]run.Command{
		"plain": code("echo hi"),
		"value": code(`echo "$v"`, run.Variable{Name: "v", Value: "hi"}),
		"50MB":  code("head -c 50000000 /dev/zero"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = s.Run(b.Context(), command, io.Discard, io.Discard)
			}
		})
	}
	for name, text := range map[string]string{"loop": "sh -c 'echo hi'", "cat": "head -c 50000000 /dev/zero | cat"} {
		b.Run(name, func(b *testing.B) {
			loop := "i=0; while [ $i -lt " + strconv.Itoa(b.N) + " ]; do " + text + "; i=$((i+1)); done"
			require.NoError(b, exec.Command("sh", "-c", loop).Run())
		})
	}
}
