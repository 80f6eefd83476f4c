package process

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// watchScript sleeps until its standard input closes, which happens however awf ends. It then ends the groups
// listed on descriptor 3, and removes the directory $scratch. Its name is no argument, which other users
// could read in time to make the directory themselves.
const watchScript = `read -r _
groups=
while read -r group; do [ -z "$group" ] || groups="$groups -$group"; done <&3
if [ -n "$groups" ]; then
	kill -s TERM -- $groups; kill -s CONT -- $groups
	sleep 1
	kill -s KILL -- $groups
fi
[ ! -d "$scratch" ] || rm -rf "$scratch"`

// slotWidth is the length of a line in the list of groups.
const slotWidth = 11

// nullDevice stays open for the life of awf.
var nullDevice = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) })

// watcher keeps a shell in a session of its own that cleans up after awf, even after SIGKILL.
type watcher struct {
	// scratch is the directory for copies of scripts.
	scratch string
	// started starts the shell once; the three fields below are set when it has returned nil.
	started  func() error
	pid      int
	lifeline *os.File
	list     *os.File

	mu           sync.Mutex
	used, closed bool
	// groups mirrors the list, with 0 in free slots.
	groups []int
}

var errClosed = errors.New("awf is shutting down")

func newWatcher(scratch string) *watcher {
	w := &watcher{scratch: scratch}
	w.started = sync.OnceValue(w.start)
	return w
}

// prepare comes before each fork. The first call starts the shell beside that fork.
func (w *watcher) prepare() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return systemFault(errClosed)
	}
	if !w.used {
		w.used = true
		go func() { _ = w.started() }() // guard reports the error.
	}
	return nil
}

func (w *watcher) start() error {
	null, err := nullDevice()
	if err != nil {
		return err
	}
	if w.list, err = namelessFile(); err != nil {
		return err
	}
	input, lifeline, err := pipe()
	if err != nil {
		return err
	}
	defer closeAll(input)
	w.lifeline = os.NewFile(uintptr(lifeline), "lifeline")
	w.pid, err = syscall.ForkExec("/bin/sh", []string{"sh", "-c", watchScript, "awf-watcher"}, &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "scratch=" + w.scratch},
		Files: []uintptr{uintptr(input), null.Fd(), null.Fd(), w.list.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return fmt.Errorf("/bin/sh: %w", err)
	}
	return nil
}

// guard lists a group.
func (w *watcher) guard(group int) error {
	if err := w.started(); err != nil {
		return systemFault(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return systemFault(errClosed)
	}
	slot := slices.Index(w.groups, 0)
	if slot < 0 {
		slot = len(w.groups)
		w.groups = append(w.groups, 0)
	}
	if _, err := w.list.WriteAt(fmt.Appendf(nil, "%*d\n", slotWidth-1, group), int64(slot*slotWidth)); err != nil {
		return systemFault(err)
	}
	w.groups[slot] = group
	return nil
}

// release takes a group off the list.
func (w *watcher) release(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slot := slices.Index(w.groups, group); slot >= 0 {
		w.groups[slot] = 0
		_, _ = w.list.WriteAt(fmt.Appendf(nil, "%*s\n", slotWidth-1, ""), int64(slot*slotWidth))
	}
}

func (w *watcher) close() {
	w.mu.Lock()
	running, groups := w.used && !w.closed, slices.Clone(w.groups)
	w.closed = true
	w.mu.Unlock()
	if !running || w.started() != nil {
		return
	}
	var ending sync.WaitGroup
	for _, group := range groups {
		if group != 0 {
			ending.Go(func() {
				terminate(group, time.Second)
				w.release(group)
			})
		}
	}
	ending.Wait()
	_ = w.list.Close()
	_ = w.lifeline.Close()
	go reap(w.pid)
}
