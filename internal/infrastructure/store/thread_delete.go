package store

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"awf/internal/domain/run"
)

// Delete waits for an entry that is being written. The index keeps the id, which List then skips.
func (t *threads) Delete(id string, check func(run.ThreadInfo) error) error {
	info, err := t.readInfo(id)
	if err != nil {
		return err
	}
	if err := check(info); err != nil {
		return err
	}
	file, err := t.open(id, os.O_RDWR)
	if err != nil {
		return err
	}
	defer func() { _ = unlockAndClose(file) }() // Nothing was written.
	if err := flock(file, syscall.LOCK_EX); err != nil {
		return systemFault("lock the thread", err)
	}
	if err := os.Remove(file.Name()); !errors.Is(err, fs.ErrNotExist) {
		return systemFault("delete the thread", err)
	}
	return nil
}
