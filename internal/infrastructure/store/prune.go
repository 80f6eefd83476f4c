package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Prune removes the completed runs, with their logs, and the threads and conversations that were last used before olderThan.
// Runs that can be resumed stay, unless also names their status. A run that a process holds always stays.
func (s *Store) Prune(olderThan time.Time, dryRun bool, also ...run.Status) (ports.Pruned, error) {
	p := pruner{dryRun: dryRun}
	expired := map[string]run.Summary{}
	noteRun := func(id string) {
		p.Runs++
		p.Deleted = append(p.Deleted, expired[id])
	}
	err := p.sweep(s.journal.index, noteRun, func(id string) (bool, error) {
		summary, err := s.journal.Summary(id)
		if err != nil || !summary.Updated.Before(olderThan) {
			return false, err
		}
		if summary.Status != run.Completed && !summary.Chat && !slices.Contains(also, summary.Status) {
			p.Spared++
			return false, nil
		}
		expired[id] = summary
		return true, nil
	})
	err = cmp.Or(err, p.sweep(s.threads.index, func(string) { p.Threads++ }, func(id string) (bool, error) {
		thread, err := s.threads.readInfo(id)
		return err == nil && thread.Updated.Before(olderThan), err
	}))
	err = cmp.Or(err, p.sweepConversations(filepath.Join(s.dir, "conversations"), olderThan))
	return p.Pruned, systemFault("prune", err)
}

type pruner struct {
	ports.Pruned
	dryRun bool
}

// sweep removes the expired files of one directory, and compacts its index.
func (p *pruner) sweep(x index, removed func(id string), expired func(id string) (bool, error)) error {
	ids, err := x.files.ids("")
	if err != nil {
		return err
	}
	for _, id := range ids {
		before, err := os.Stat(x.files.path(id, fileEnding))
		if err != nil {
			continue
		}
		old, err := expired(id)
		if err != nil && !isKind(err, domain.NotFound) {
			p.Unreadable = append(p.Unreadable, err)
		}
		if !old {
			continue
		}
		if gone, err := p.remove(x.files, id, before.Size()); err != nil {
			return err
		} else if gone {
			removed(id)
		}
	}
	if p.dryRun || len(ids) == 0 {
		return nil
	}
	return x.edit(x.rebuild)
}

// remove spares a file that is held, or no longer has the size at which it was judged.
func (p *pruner) remove(s shardedDir, id string, size int64) (bool, error) {
	file, err := s.open(id, os.O_RDWR)
	if isKind(err, domain.NotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = unlockAndClose(file) }()
	if p.dryRun {
		if hasWriter(file) {
			return false, nil
		}
	} else if err := lockAsWriter(file); errors.Is(err, errHeld) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if now, removed := statOpenFile(file); now != size || removed {
		return false, nil
	}
	logs := s.path(id, logsEnding)
	size += treeSize(logs)
	if !p.dryRun {
		// The run's own file goes last, so that the next prune finishes an interrupted one.
		for _, path := range []string{logs, s.path(id, cancelEnding), s.path(id, socketEnding), file.Name()} {
			if err := os.RemoveAll(path); err != nil {
				return false, err
			}
		}
	}
	p.Bytes += size
	return true, nil
}

func treeSize(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}
