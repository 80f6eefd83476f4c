package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// cleanUpArgument is the one argument with which the watcher runs awf's program after awf has died.
const cleanUpArgument = "__end-orphans"

// init does the watcher's clean-up. It is here, not in main, because the watcher runs whichever program used a Supervisor.
func init() {
	if len(os.Args) == 2 && os.Args[1] == cleanUpArgument {
		endAll(readTrees(os.NewFile(3, listName)))
		_ = os.RemoveAll(os.Getenv(dirVariable))
		os.Exit(0)
	}
}

// AwaitOrphans implements ports.Shell.
func (s *Supervisor) AwaitOrphans() {
	for _, tempDir := range s.tempDirs {
		entries, _ := os.ReadDir(tempDir) // No watcher can have used a directory that is missing.
		for _, entry := range entries {
			// Closing one of this process's own lists would release its record lock.
			if name := entry.Name(); entry.IsDir() && strings.HasPrefix(name, dirPrefix) && !strings.HasPrefix(name, ownDirPrefix()) {
				awaitCleanUp(filepath.Join(tempDir, name))
			}
		}
	}
}

// awaitCleanUp waits for the watcher of a dead awf, and does its work if it was killed too.
// It leaves alone the directory of a living awf, of another user, and of any other program.
func awaitCleanUp(path string) {
	dir, err := os.Open(path)
	if err != nil {
		return
	}
	defer dir.Close()
	if !isOwnPrivateDir(dir) {
		return
	}
	list, err := os.Open(filepath.Join(path, listName))
	if err != nil {
		return
	}
	defer list.Close()
	if !isAbandoned(list) {
		return
	}
	for errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX), syscall.EINTR) {
	}
	trees := readTrees(list)
	for _, t := range trees {
		t.leader = 0 // The list may be days old, so only its marks can be trusted.
	}
	endAll(trees)
	_ = os.RemoveAll(path)
}

func isOwnPrivateDir(dir *os.File) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(int(dir.Fd()), &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&0o777 == 0o700
}

// isAbandoned reports whether an awf wrote this list and has died.
func isAbandoned(list *os.File) bool {
	info, err := list.Stat()
	if err != nil || info.Size() == 0 || info.Size()%lineWidth != 0 {
		return false
	}
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	return syscall.FcntlFlock(list.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type == syscall.F_UNLCK
}

func readTrees(list *os.File) []*tree {
	text, _ := io.ReadAll(list) // What could be read is still worth ending.
	var trees []*tree
	for line := range strings.Lines(string(text)) {
		t := &tree{}
		if _, err := fmt.Sscan(line, &t.leader, &t.mark); err == nil && t.mark >= leastMark {
			trees = append(trees, t)
		}
	}
	return trees
}
