package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

var update = flag.Bool("update", false, "rewrite the files that a script compares with cmp")

// waitLimit is how long a script waits for something that must happen.
const waitLimit = 60 * time.Second

// programs are on every script's PATH. A test file may add its own from an init function.
var programs = map[string]func(){"awf": main, "exits": exits}

// systemTools are all that a script can find of the machine's programs, so that it can never start one of its agents.
const systemTools = `sh bash dash awk basename cat chmod cmp cp cut date dd diff dirname echo env expr false find git grep gzip head id
	kill ln ls mkdir mkfifo mktemp mv od printenv printf ps pwd readlink rm rmdir sed seq sha256sum shasum sleep sort stat tail tar tee test touch tr true
	uname uniq wc xargs yes`

func TestMain(m *testing.M) { testscript.Main(m, programs) }

// TestScripts runs testdata/script/*.txtar, each in a project directory with a home of its own. Beside testscript's commands:
//
//	exits STATUS PROGRAM ARGS…  runs a program, and fails unless it exits with that status; also with &
//	await FILE [REGEXP]         waits until a file exists, and matches
//	signal NAME                 sends INT, TERM, HUP or KILL to the program last started with &
//	capture VARIABLE REGEXP     sets a variable to the first group that matches in the last stdout
func TestScripts(t *testing.T) {
	tools := linkSystemTools(t)
	examples, err := filepath.Abs("../../examples")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			own := filepath.SplitList(env.Getenv("PATH"))[0]
			path := strings.Join([]string{filepath.Join(env.WorkDir, "bin"), own, tools}, string(filepath.ListSeparator))
			for _, entry := range baseEnvironment(filepath.Join(env.WorkDir, "home"), path) {
				name, value, _ := strings.Cut(entry, "=")
				env.Setenv(name, value)
			}
			env.Setenv("EXAMPLES", examples)
			return os.MkdirAll(env.Getenv("HOME"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await, "signal": sendSignal, "capture": capture},
	})
}

// linkSystemTools returns a directory that holds the systemTools.
func linkSystemTools(t *testing.T) string {
	tools := t.TempDir()
	for name := range strings.FieldsSeq(systemTools) {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(tools, name)))
		}
	}
	return tools
}

// exits is a program, so that it works with stdin, ttyin and &. It writes its child's id where sendSignal finds it.
func exits() {
	child := exec.Command(os.Args[2], os.Args[3:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := child.Start()
	if err == nil {
		err = errors.Join(os.WriteFile(childFile(os.Getenv("TMPDIR"), os.Getpid()), fmt.Appendln(nil, child.Process.Pid), 0o600), child.Wait())
	}
	if got := strconv.Itoa(child.ProcessState.ExitCode()); got != os.Args[1] {
		fmt.Fprintf(os.Stderr, "exit status %s, want %s (%v)\n", got, os.Args[1], err)
		os.Exit(1)
	}
}

func childFile(dir string, parent int) string {
	return filepath.Join(dir, "child-"+strconv.Itoa(parent))
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + strings.Join(args[1:], " "))
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(5 * time.Millisecond) {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		if err == nil && pattern.Match(text) {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %v: %v %q", args, err, text)
		}
	}
}

func sendSignal(ts *testscript.TestScript, _ bool, args []string) {
	background := ts.BackgroundCmds()
	last := background[len(background)-1]
	pid := last.Process.Pid
	if filepath.Base(last.Path) == "exits" {
		file := childFile(ts.Getenv("TMPDIR"), pid)
		await(ts, false, []string{file, `\n`})
		var err error
		pid, err = strconv.Atoi(strings.TrimSpace(ts.ReadFile(file)))
		ts.Check(err)
	}
	ts.Check(syscall.Kill(pid, unix.SignalNum("SIG"+args[0])))
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no group of %q matches in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}
