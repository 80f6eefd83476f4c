package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// baseEnvironment returns all the variables that awf gets in a test, unless the test adds more.
func baseEnvironment(home, path string) []string {
	return []string{"HOME=" + home, "PATH=" + path, "SHELL=/bin/sh", "GORACE=atexit_sleep_ms=0"}
}

// sandbox is a project with a home of its own, in which awf is started many times.
type sandbox struct {
	*testing.T
	dir     string
	environ []string
}

// newSandbox writes workflows, each given by its states. They begin at first, and may end at done.
func newSandbox(t *testing.T, workflows map[string]string) *sandbox {
	home := t.TempDir()
	return newSandboxAt(t, home, home, workflows)
}

// newSandboxAt is newSandbox for a test that chooses the directories of the project and the home.
func newSandboxAt(t *testing.T, dir, home string, workflows map[string]string) *sandbox {
	d := &sandbox{T: t, dir: dir, environ: baseEnvironment(home, linkSystemTools(t))}
	for name, states := range workflows {
		d.write(".awf/workflows/"+name+".yaml", "name: "+name+"\nstates:\n  initial: first\n  done: {type: terminal}\n  "+states+"\n")
	}
	return d
}

func (d *sandbox) write(name, text string) {
	require.NoError(d, os.MkdirAll(filepath.Dir(filepath.Join(d.dir, name)), 0o700))
	require.NoError(d, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
}

func (d *sandbox) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(d.dir, name))
	return string(text)
}

// command returns awf in a process group of its own. It is killed when the test ends, before the cleanups run.
func (d *sandbox) command(args ...string) *exec.Cmd {
	command := d.program(d.Context(), "awf", args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command
}

// program returns any program, with the sandbox's directory and environment. It is killed when ctx ends.
func (d *sandbox) program(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Env = d.dir, slices.Clip(d.environ)
	return command
}

// awf runs a command that must exit with this status, and returns all that it printed.
func (d *sandbox) awf(status int, args ...string) string {
	command := d.command(args...)
	output, _ := command.CombinedOutput()
	require.Equal(d, status, command.ProcessState.ExitCode(), "awf %v: %s", args, output)
	return string(output)
}

func (d *sandbox) journals() []string {
	paths, _ := filepath.Glob(d.dir + "/.local/share/awf/runs/*/*.jsonl")
	return paths
}

func (d *sandbox) until(what string, holds func() bool) {
	require.Eventually(d, holds, waitLimit, 5*time.Millisecond, what)
}
