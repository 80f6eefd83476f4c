package process

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"awf/internal/domain"
	"awf/internal/domain/credential"
)

const (
	// startGate holds a shell until descriptor 4 says that it is marked and watched, and ends it if awf has died before.
	// Without it, a child could start others in the instant after the fork, and they would not be found.
	startGate = "read __awf_go <&4 || exit; exec 4<&-; "
	// nameCharacters make up the name of a shell variable.
	nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
)

// runningProcess is a running process. Its tree is watched until Supervisor.release.
type runningProcess struct {
	cmd            *exec.Cmd
	tree           *tree
	stdout, stderr *os.File
}

// command prepares a program to lead a new session. A session has no terminal, so opening /dev/tty fails at once,
// where a read from a background process group would stop the step for ever.
func (s *Supervisor) command(call invocation, dir string, overlay []string) (*exec.Cmd, error) {
	argv, environ := slices.Clone(call.argv), s.environ(dir, overlay)
	if slices.ContainsFunc(slices.Concat(argv, overlay), func(text string) bool { return strings.Contains(text, "\x00") }) {
		return nil, domain.Errorf(domain.ExecutionFailed, "cannot start %s: its command or environment holds a NUL byte", argv[0])
	}
	if strings.Contains(argv[0], "/") && !filepath.IsAbs(argv[0]) && dir != "" {
		argv[0] = filepath.Join(dir, argv[0])
	}
	if !call.gated || !filepath.IsAbs(argv[0]) {
		program, err := exec.LookPath(argv[0])
		if err != nil {
			return nil, startError(call.argv[0], dir, errors.Unwrap(err))
		}
		argv[0] = program
	}
	if !call.gated && !slices.ContainsFunc(environ, shellMayDrop) {
		argv = append([]string{"/bin/sh", "-c", startGate + `exec "$@"`, "sh"}, argv...)
	}
	return &exec.Cmd{Path: argv[0], Args: argv, Dir: dir, Env: environ, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}, nil
}

// start starts a program whose standard input is stdin, or empty if that is nil.
// Programs start one at a time, which bounds the descriptors that are open only for the start.
func (s *Supervisor) start(call invocation, dir string, overlay []string, stdin *os.File) (*runningProcess, error) {
	cmd, err := s.command(call, dir, overlay)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ensureWatcher(); err != nil {
		return nil, systemFault(err)
	}

	stdout, childStdout, stdoutErr := os.Pipe()
	stderr, childStderr, stderrErr := os.Pipe()
	gate, opener, gateErr := os.Pipe()
	var hidden *os.File
	var hiddenErr error
	if call.hidden != nil {
		hidden, hiddenErr = hiddenInput(call.hidden)
	}
	defer closeAll(childStdout, childStderr, gate, opener, hidden)
	if err := errors.Join(stdoutErr, stderrErr, gateErr, hiddenErr); err != nil {
		closeAll(stdout, stderr)
		return nil, systemFault(err)
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = childStdout, childStderr, []*os.File{hidden, gate}
	if stdin != nil {
		cmd.Stdin = stdin
	}
	if err := cmd.Start(); err != nil {
		closeAll(stdout, stderr)
		return nil, startError(call.argv[0], dir, errors.Unwrap(err))
	}

	tree := newTree(cmd.Process.Pid)
	if err := s.watcher.add(tree); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		closeAll(stdout, stderr)
		return nil, systemFault(err)
	}
	_, _ = opener.WriteString("\n") // The pipe is empty, and its other end is still open here.
	return &runningProcess{cmd: cmd, tree: tree, stdout: stdout, stderr: stderr}, nil
}

// shellMayDrop reports whether a variable's name is one that dash does not pass on.
// A program with such a variable is started directly, without startGate.
func shellMayDrop(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return strings.Trim(name, nameCharacters) != ""
}

// environ lays entries over awf's environment, without awf's own token. Of two with one name, os/exec keeps the later.
func (s *Supervisor) environ(dir string, overlay []string) []string {
	entries := slices.Concat(s.environment(), overlay)
	if filepath.IsAbs(dir) {
		entries = append(entries, "PWD="+filepath.Clean(dir))
	}
	return slices.DeleteFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, credential.TokenVariable+"=") })
}

// startError tells a bad directory from a bad program, for which the system gives the same errors.
func startError(program, dir string, err error) error {
	if dir != "" {
		_, dirErr := os.Stat(dir + "/.")
		if errors.Is(dirErr, fs.ErrNotExist) {
			return domain.Errorf(domain.ExecutionFailed, "the directory %s does not exist", dir)
		} else if dirErr != nil {
			return domain.Errorf(domain.ExecutionFailed, "cannot enter the directory %s: %v", dir, errors.Unwrap(dirErr))
		}
	}
	kind := domain.ExecutionFailed
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		kind = domain.NotInstalled
	}
	return domain.Errorf(kind, "cannot start %s: %v", program, err)
}
