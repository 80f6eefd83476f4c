package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// shell runs the commands of every side.
const shell = "/bin/sh"

// lab is a temporary project, with a HOME and a PATH of its own.
type lab struct {
	dir      string
	env      []string
	cleanups []func()
}

// open puts awf, this program and a few tools on the lab's PATH. Without an awf the lab keeps the sandbox's environment.
func (l *lab) open(awf string) {
	l.dir = must(os.MkdirTemp("", "awf-bench-"))
	l.later(func() { _ = os.RemoveAll(l.dir) })
	if awf == "" {
		expect(os.Getenv("E2E_AGENT") != "", "real agents run only in the sandbox of e2e/agents/run.sh")
		l.env = os.Environ()
		return
	}
	l.env = []string{"HOME=" + l.path("home"), "PATH=" + l.path("bin"), "SHELL=" + shell, "LANG=C.UTF-8", "AWF_TOKEN=" + token}
	check(os.Mkdir(l.path("home"), 0o700))
	check(os.Mkdir(l.path("bin"), 0o700))
	l.link("awf", must(exec.LookPath(must(filepath.Abs(awf)))))
	l.link("bench", must(os.Executable()))
	for _, tool := range []string{"cat", "make", "sleep"} {
		l.link(tool, must(exec.LookPath(tool)))
	}
	l.write("home/.config/awf/config.yaml", "agents: {bare: {command: [bench, agent]}}\n")
}

func (l *lab) later(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) link(name, program string) { check(os.Symlink(program, l.path("bin/"+name))) }

func (l *lab) write(name, text string) {
	check(os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
	check(os.WriteFile(l.path(name), []byte(text), 0o600))
}

func (l *lab) workflow(name, text string) {
	l.write(".awf/workflows/"+name+".yaml", fmt.Sprintf("name: %s\ndescription: The workflow %[1]s\n%s", name, text))
}

// command prepares a program of the lab's, or one that is named by its path.
func (l *lab) command(argv ...string) *exec.Cmd {
	program := argv[0]
	if _, err := os.Stat(l.path("bin/" + program)); err == nil {
		program = l.path("bin/" + program)
	}
	command := exec.Command(program, argv[1:]...)
	command.Dir, command.Env = l.dir, l.env
	return command
}

// runs returns a side whose command must succeed and print want.
func (l *lab) runs(want string, argv ...string) side { return l.exits(0, want, argv...) }

func (l *lab) exits(status int, want string, argv ...string) side {
	return func() time.Duration {
		command, output := l.command(argv...), must(os.CreateTemp(l.dir, "output"))
		defer os.Remove(output.Name())
		defer output.Close()
		command.Stdout, command.Stderr = output, output
		start := time.Now()
		err := command.Run()
		took := time.Since(start)
		printed := must(os.ReadFile(output.Name()))
		expect(command.ProcessState.ExitCode() == status && bytes.Contains(printed, []byte(want)),
			"%.200q should exit %d and print %q, but gave %v and:\n%s", argv, status, want, err, printed[max(len(printed)-2000, 0):])
		return took
	}
}

// onTerminal is runs for a command that gets a terminal.
func (l *lab) onTerminal(want string, argv ...string) side {
	return func() time.Duration {
		command, start := l.command(argv...), time.Now()
		terminal := must(pty.Start(command))
		defer terminal.Close()
		printed, _ := io.ReadAll(terminal) // Its end is an error.
		check(command.Wait())
		expect(bytes.Contains(printed, []byte(want)), "%q should print %q", argv, want)
		return time.Since(start)
	}
}

// answering is onTerminal for a command that asks "Question 1?" to "Question n?", each of which gets its answer typed.
func (l *lab) answering(n int, answer func(i int) string, argv ...string) side {
	return func() time.Duration {
		command, start := l.command(argv...), time.Now()
		terminal := must(pty.Start(command))
		defer terminal.Close()
		defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
		screen := bufio.NewReader(terminal)
		for i := 1; i <= n; i++ {
			for shown := ""; !strings.HasSuffix(shown, fmt.Sprintf("Question %d?", i)); {
				shown = must(screen.ReadString('?'))
			}
			must(fmt.Fprintln(terminal, answer(i)))
		}
		printed, _ := io.ReadAll(screen) // Its end is an error.
		check(command.Wait())
		expect(bytes.Contains(printed, []byte(lastStep(n))), "%q should print %q", argv, lastStep(n))
		return time.Since(start)
	}
}

// start starts a command that the lab's close will stop.
func (l *lab) start(command *exec.Cmd) {
	check(command.Start())
	l.later(func() { stop(command) })
}

// stop does nothing to a command that has ended.
func stop(command *exec.Cmd) {
	_ = command.Process.Signal(syscall.SIGTERM)
	_ = command.Wait()
}

// notePeak is a hook that copies awf's own account of its memory. The usage that wait reports would include this program's.
const notePeak = "hooks: {workflow_end: 'cat /proc/$PPID/status > status'}\n"

// peak returns the most memory that the last run with notePeak held.
func (l *lab) peak() size { return memory(l.path("status"), "VmHWM") }

func memoryOf(command *exec.Cmd, field string) size {
	return memory(fmt.Sprintf("/proc/%d/status", command.Process.Pid), field)
}

func memory(statusFile, field string) (kibibytes size) {
	_, value, _ := strings.Cut(string(must(os.ReadFile(statusFile))), field+":")
	must(fmt.Sscan(value, &kibibytes))
	return kibibytes << 10
}

// lines joins the lines that line makes of 1 to n.
func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i+1) + "\n")
	}
	return text.String()
}

// chain returns n states in a row, whose keys come from keys. The run's message is "last:" and the last one's output.
func chain(n int, keys func(i int) string) string {
	return "states:\n  initial: s1\n" + lines(n, func(i int) string {
		return fmt.Sprintf("  s%d:\n    %s\n    on_success: s%d", i, strings.ReplaceAll(keys(i), "\n", "\n    "), i+1)
	}) + fmt.Sprintf("  s%d: {type: terminal, message: 'last: {{.states.s%d.Output}}'}\n", n+1, n)
}

// stepList returns n steps, whose keys come from keys. The run's message is "last:" and the last one's output.
func stepList(n int, keys func(i int) string) string {
	return fmt.Sprintf("message: 'last: {{.steps.s%d.Output}}'\nsteps:\n", n) + lines(n, func(i int) string {
		return fmt.Sprintf("  - id: s%d\n    %s", i, strings.ReplaceAll(keys(i), "\n", "\n    "))
	})
}

// echo is the command of step i on every side. Its quotes keep make from running it without the shell.
func echo(i int) string { return fmt.Sprintf(`echo "step %d"`, i) }

func echoStep(i int) string { return "run: " + echo(i) }

func echoState(i int) string { return "type: step\ncommand: " + echo(i) }

// promptStep prompts the agent that answers at once, so its output is that of echoStep.
func promptStep(i int) string { return fmt.Sprintf("agent: bare\nprompt: step %d", i) }

func lastStep(n int) string { return fmt.Sprintf("last: step %d", n) }

// count gives a number with its noun, as in "1 step" and "10,000 steps".
func count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case n >= 1000:
		return fmt.Sprintf("%d,%03d %ss", n/1000, n%1000, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
