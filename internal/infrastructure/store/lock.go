package store

import (
	"errors"
	"os"
	"syscall"
	"time"
)

var errHeld = errors.New("the file is locked")

// flock locks the descriptor that is read or written. A lock by path, as gofrs/flock takes, could land on
// another file once this one is pruned.
func flock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// lockAsWriter takes the writer's lock, or returns errHeld if another writer has it. It waits out readers,
// who take a shared lock for an instant to see whether there is a writer.
func lockAsWriter(file *os.File) error {
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(100 * time.Microsecond) {
		if err := flock(file, syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		if hasWriter(file) || time.Now().After(deadline) {
			return errHeld
		}
	}
}

// hasWriter reports whether a writer has the file, through another descriptor.
func hasWriter(file *os.File) bool {
	err := flock(file, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		_ = flock(file, syscall.LOCK_UN)
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

// unlockAndClose unlocks before it closes, since a child that is being forked shares the descriptor, and so the lock.
func unlockAndClose(file *os.File) error {
	_ = flock(file, syscall.LOCK_UN)
	return file.Close()
}

// statOpenFile returns a file's size, or -1 after an error, and whether the file was pruned after it was opened.
func statOpenFile(file *os.File) (size int64, removed bool) {
	var stat syscall.Stat_t
	if syscall.Fstat(int(file.Fd()), &stat) != nil {
		return -1, false
	}
	return stat.Size, stat.Nlink == 0
}
