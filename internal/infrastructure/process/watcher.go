package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// watchScript sleeps until awf sends a line, or dies without one. In that case it runs awf's program, $0, to end the
// trees that descriptor 3 lists. If the program has been removed, it can still kill their leaders' groups.
// The directory is passed in a variable, because other users can read arguments.
const watchScript = `trap '' HUP INT TERM
read -r _ && exit
"$0" ` + cleanUpArgument + ` && exit
while read -r leader _; do [ -z "$leader" ] || kill -s KILL -- "-$leader"; done <&3`

const (
	// dirPrefix starts the name of a watcher's directory. awf's process id and a random part follow.
	dirPrefix = "awf-"
	// dirVariable names that directory in the watcher's environment.
	dirVariable = "AWF_WATCHED_DIR"
	// listName is the file in it that has a line for each running tree: its leader and its mark.
	listName = "processes"
	// lineWidth is the length of each line, so that one can be overwritten in place.
	lineWidth = 32
)

// watcher is a shell in a session of its own that cleans up after awf, even after SIGKILL.
//
// Two locks tell another awf whether this one lives, and whether its clean-up is over.
// The record lock on the list is held by awf alone, while it lives.
// The lock on the directory is inherited by the shell, and so is held until the clean-up is over.
type watcher struct {
	// dir is private, and holds the list and the copies of scripts.
	dir  string
	list *os.File
	// lines mirrors the list, with nil for a blank line.
	lines []*tree
	shell *exec.Cmd
	// lifeline is the shell's standard input, which closes when awf dies.
	lifeline *os.File
}

// startWatcher uses the first of tempDirs in which it can write.
func startWatcher(tempDirs []string) (*watcher, error) {
	var failures error
	for _, tempDir := range tempDirs {
		dir, err := os.MkdirTemp(tempDir, ownDirPrefix())
		if err == nil {
			w := &watcher{dir: dir}
			err = w.start()
			if err == nil {
				return w, nil
			}
			closeAll(w.list, w.lifeline)
			_ = os.RemoveAll(dir)
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

func ownDirPrefix() string { return fmt.Sprintf("%s%d-", dirPrefix, os.Getpid()) }

func (w *watcher) start() (err error) {
	if w.dir, err = filepath.Abs(w.dir); err != nil {
		return err
	}
	dir, err := os.Open(w.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if w.list, err = os.OpenFile(filepath.Join(w.dir, listName), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	// The first line is written last: another awf leaves an empty list alone, as its locks may be yet to come.
	err = errors.Join(
		syscall.Flock(int(dir.Fd()), syscall.LOCK_EX),
		syscall.FcntlFlock(w.list.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}),
		w.writeLine(0, ""),
	)
	if err != nil {
		return err
	}
	input, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	program, _ := os.Executable() // The script can do without it.
	w.lifeline = lifeline
	w.shell = &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", watchScript, program}, Dir: "/", Env: []string{dirVariable + "=" + w.dir},
		Stdin: input, ExtraFiles: []*os.File{w.list, dir}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	return w.shell.Start()
}

func (w *watcher) writeLine(index int, text string) error {
	_, err := w.list.WriteAt(fmt.Appendf(nil, "%-*s\n", lineWidth-1, text), int64(index*lineWidth))
	return err
}

func (w *watcher) add(t *tree) error {
	index := slices.Index(w.lines, nil)
	if index < 0 {
		index = len(w.lines)
		w.lines = append(w.lines, nil)
	}
	if err := w.writeLine(index, fmt.Sprint(t.leader, t.mark)); err != nil {
		return err
	}
	w.lines[index] = t
	return nil
}

func (w *watcher) remove(t *tree) {
	if index := slices.Index(w.lines, t); index >= 0 {
		w.lines[index] = nil
		_ = w.writeLine(index, "") // Overwriting needs no new space.
	}
}

func (w *watcher) trees() []*tree {
	return slices.DeleteFunc(slices.Clone(w.lines), func(t *tree) bool { return t == nil })
}

// close lets the shell exit with nothing to do.
func (w *watcher) close() {
	_ = os.RemoveAll(w.dir)
	_, _ = w.lifeline.WriteString("\n") // It fails only if the shell is gone.
	closeAll(w.lifeline, w.list)
	go func() { _ = w.shell.Wait() }()
}
