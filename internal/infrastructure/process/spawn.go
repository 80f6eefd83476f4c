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
)

const (
	// startLine holds a shell until descriptor 4 says that its group is guarded, and ends it if awf has died before.
	// Without it, a child could start others in the instant between the fork and its entry in the watcher's list.
	startLine = "read __awf_go <&4 || exit; exec 4<&-; "
	// nameCharacters make up the name of a shell variable.
	nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
	// closedDescriptor tells ForkExec to leave a child's descriptor closed.
	closedDescriptor = ^uintptr(0)
)

// spawn starts a program as the leader of a new group, which stays guarded until watcher.release.
// files become its descriptors from 0 up.
func (s *Supervisor) spawn(call invocation, dir string, overlay []string, files [4]uintptr) (int, error) {
	argv, environ := slices.Clone(call.argv), s.environ(dir, overlay)
	if strings.Contains(argv[0], "/") && !filepath.IsAbs(argv[0]) && dir != "" {
		argv[0] = filepath.Join(dir, argv[0])
	}
	if !call.held || !filepath.IsAbs(argv[0]) {
		var err error
		if argv[0], err = exec.LookPath(argv[0]); err != nil {
			return 0, startError(call.argv[0], dir, errors.Unwrap(err))
		}
	}
	held, release, err := pipe()
	if err != nil {
		return 0, systemFault(err)
	}
	defer closeAll(held, release)
	descriptors := append(files[:], uintptr(held))
	switch {
	case call.held:
	case slices.ContainsFunc(environ, shellMayDrop):
		descriptors = files[:]
	default:
		argv = append([]string{"/bin/sh", "-c", startLine + `exec "$@"`, "sh"}, argv...)
	}
	if err := s.watcher.prepare(); err != nil {
		return 0, err
	}
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Dir: dir, Env: environ, Files: descriptors, Sys: isolation()})
	if err != nil {
		return 0, startError(call.argv[0], dir, err)
	}
	if err := s.watcher.guard(pid); err != nil {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		reap(pid)
		return 0, err
	}
	_, _ = syscall.Write(release, []byte("\n")) // The pipe is empty, and its other end is open here.
	return pid, nil
}

// shellMayDrop reports whether a variable's name is one that dash does not pass on. Keeping it matters more than startLine.
func shellMayDrop(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return strings.Trim(name, nameCharacters) != ""
}

// environ lays entries over awf's environment. Of two with one name, the later counts.
func (s *Supervisor) environ(dir string, overlay []string) []string {
	entries := slices.Concat(s.environment(), overlay)
	if filepath.IsAbs(dir) {
		entries = append(entries, "PWD="+filepath.Clean(dir))
	}
	seen := make(map[string]bool, len(entries)+1)
	seen[domain.TokenVariable] = true
	kept := make([]string, 0, len(entries))
	for _, entry := range slices.Backward(entries) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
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
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, exec.ErrNotFound):
		kind = domain.NotInstalled
	case errors.Is(err, syscall.EINVAL):
		return domain.Errorf(kind, "cannot start %s: its command or environment holds a NUL byte", program)
	}
	return domain.Errorf(kind, "cannot start %s: %v", program, err)
}
