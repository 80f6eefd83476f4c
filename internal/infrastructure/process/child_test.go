package process

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
)

// TestMain lets the test binary stand in for awf, with one step and one agent.
func TestMain(m *testing.M) {
	step := os.Getenv("PROCESS_TEST_STEP")
	if step == "" {
		os.Exit(m.Run())
	}
	s := NewSupervisor()
	if agent, err := s.Start(Spec{Argv: []string{"sh", "-c", os.Getenv("PROCESS_TEST_AGENT")}}); err == nil {
		_, _ = io.Copy(os.Stdout, io.LimitReader(agent.Stdout, 11))
	}
	_, _ = s.Run(context.Background(), code(step), os.Stdout, os.Stdout)
	s.Close()
}

func start(t *testing.T, text string) *Child {
	child, err := supervisor(t, "sh").Start(Spec{Argv: []string{"sh", "-c", text}})
	require.NoError(t, err)
	return child
}

func readLine(t *testing.T, reader *bufio.Reader) string {
	line, err := reader.ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line)
}

func TestAChildTalksAndStopsAtTheEndOfItsInput(t *testing.T) {
	child := start(t, "trap '' INT TERM; cat")
	_, err := io.WriteString(child.Stdin, "ping\n")
	require.NoError(t, err)
	assert.Equal(t, "ping", readLine(t, bufio.NewReader(child.Stdout)))
	assert.Empty(t, child.ExitStatus())
	child.Stop(time.Hour)
	assert.Equal(t, "exit status 0", child.ExitStatus())
}

func TestAStubbornChildIsKilled(t *testing.T) {
	child := start(t, "trap '' INT TERM; echo ready; exec sleep 100")
	readLine(t, bufio.NewReader(child.Stdout))
	child.Stop(20 * time.Millisecond)
	assert.Equal(t, "signal: killed", child.ExitStatus())
}

func TestLastWordsStayReadableWhileAGrandchildHoldsThePipes(t *testing.T) {
	var log bytes.Buffer
	child, err := supervisor(t, "sh").Start(Spec{Stderr: &log, Argv: []string{"sh", "-c",
		"trap '' INT TERM; sleep 100 & echo $!; head -c 100000 /dev/zero >&2; printf why >&2; exit 9"}})
	require.NoError(t, err)
	<-child.Done()
	pid, err := io.ReadAll(child.Stdout)
	require.NoError(t, err)
	assert.Regexp(t, `^\d+\n$`, string(pid))
	assert.Equal(t, "exit status 9", child.ExitStatus())
	assert.Equal(t, strings.Repeat("\x00", stderrTailSize-3)+"why", child.StderrTail())
	assert.Equal(t, 100003, log.Len())
	child.Stop(0)
	assert.False(t, alive(strings.TrimSpace(string(pid))))
}

func TestAMissingProgramIsNotInstalled(t *testing.T) {
	_, err := supervisor(t, "sh").Start(Spec{Argv: []string{"no-such-agent"}})
	assert.ErrorContains(t, err, "no-such-agent")
	assert.Equal(t, domain.NotInstalled, domain.KindOf(err))
}

func TestCloseEndsChildrenAndRefusesMore(t *testing.T) {
	s := supervisor(t, "sh")
	child, err := s.Start(Spec{Argv: []string{"sleep", "100"}})
	require.NoError(t, err)
	s.Close()
	<-child.Done()
	assert.Equal(t, "signal: interrupt", child.ExitStatus())
	_, err = s.Run(t.Context(), code("true"), io.Discard, io.Discard)
	assert.ErrorContains(t, err, "shutting down")
}

func TestNothingOutlivesAKillOfTheWholeGroup(t *testing.T) {
	const stubborn = `sh -c 'trap "" TERM; printf "%10d\n" $$; exec sleep 100' & wait`
	awf := exec.Command(os.Args[0])
	awf.Env = append(os.Environ(), "PROCESS_TEST_AGENT="+stubborn, "PROCESS_TEST_STEP=#!/bin/bash\necho $BASH_SOURCE; "+stubborn)
	awf.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := awf.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, awf.Start())
	lines := bufio.NewReader(stdout)
	agent, script, step := readLine(t, lines), readLine(t, lines), readLine(t, lines)
	require.True(t, alive(agent) && alive(step))

	require.NoError(t, syscall.Kill(-awf.Process.Pid, syscall.SIGKILL))
	require.Error(t, awf.Wait())
	eventually(t, func() bool { return !alive(agent) && !alive(step) && !exists(script)() })
}

func TestAStepThatReadsTheTerminalFails(t *testing.T) {
	if _, err := exec.LookPath("script"); err != nil || runtime.GOOS != "linux" {
		t.Skip("needs the script command of util-linux")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	awf := exec.CommandContext(ctx, "script", "-qec", `"$PROGRAM"`, os.DevNull)
	awf.Env = append(os.Environ(), "SHELL=/bin/sh", "PROGRAM="+os.Args[0], "PROCESS_TEST_STEP=cat /dev/tty || echo no terminal")
	output, err := awf.Output()
	require.NoError(t, err)
	assert.Contains(t, string(output), "no terminal")
}
