package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// conversationLockEnding names the file beside a conversation that awf acp prompt locks while it uses it.
const conversationLockEnding = ".lock"

// sweepConversations removes the named sessions of awf acp prompt that were last used before olderThan.
func (p *pruner) sweepConversations(dir string, olderThan time.Time) error {
	files, err := dirNames(dir)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, name := range files {
		name = strings.TrimSuffix(name, conversationLockEnding)
		if seen[name] || filepath.Ext(name) != ".json" {
			continue
		}
		seen[name] = true
		if err := p.removeConversation(filepath.Join(dir, name), olderThan); err != nil {
			return err
		}
	}
	return nil
}

// removeConversation spares a conversation that is recent or in use. One whose first prompt failed has only its lock file.
func (p *pruner) removeConversation(path string, olderThan time.Time) error {
	lockPath := path + conversationLockEnding
	lock, err := os.OpenFile(lockPath, os.O_RDWR, fileMode)
	if err == nil {
		defer func() { _ = unlockAndClose(lock) }()
		if hasWriter(lock) || !p.dryRun && lockAsWriter(lock) != nil {
			return nil
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		info, err = os.Stat(lockPath)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || !info.ModTime().Before(olderThan) {
		return err
	}
	p.Conversations++
	p.Bytes += info.Size()
	if p.dryRun {
		return nil
	}
	return errors.Join(os.RemoveAll(path), os.RemoveAll(lockPath))
}
