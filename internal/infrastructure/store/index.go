package store

import (
	"os"
	"slices"
	"syscall"

	"awf/internal/domain"
)

// index is an append-only file of entries, in which the last one for an id counts. It only makes lists quick:
// a file that it lacks is still found in the directory.
type index struct {
	files shardedDir
	// describe makes an entry from an id's file.
	describe func(id string) (indexEntry, error)
}

func (x index) path() string { return x.files.dir + "/index" }

// edit calls change with the index locked.
func (x index) edit(change func(*os.File) error) error {
	file, err := os.OpenFile(x.path(), os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	defer func() { _ = unlockAndClose(file) }()
	if err := flock(file, syscall.LOCK_EX); err != nil {
		return err
	}
	return change(file)
}

// record adds an entry. An index that is new, or damaged at its end, is rebuilt first.
func (x index) record(entry indexEntry) error {
	return x.edit(func(file *os.File) error {
		last, ceiling, end, ok := lastSlot(file)
		if !ok {
			if err := x.rebuild(file); err != nil {
				return err
			}
			last, ceiling, end, _ = lastSlot(file)
		}
		if last.id == entry.id {
			end -= slotSize
		}
		_, err := file.WriteAt(appendSlot(nil, entry, max(ceiling, entry.time)), end)
		return err
	})
}

func lastSlot(file *os.File) (entry indexEntry, ceiling, end int64, ok bool) {
	end, _ = sizeOf(file)
	slot, _ := readAt(file, max(end-slotSize, 0), slotSize)
	entry, ceiling, ok = parseSlot(slot)
	return entry, ceiling, end, ok && end%slotSize == 0
}

func (x index) rebuild(file *os.File) error {
	entries, err := x.describeUnindexed(nil)
	if err != nil {
		return err
	}
	var data []byte
	for _, entry := range slices.Backward(entries) {
		data = appendSlot(data, entry, entry.time)
	}
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(data)))
}

// describeUnindexed describes the files that are not known, in list order. A damaged one gets its modification time.
func (x index) describeUnindexed(known map[string]bool) ([]indexEntry, error) {
	ids, err := x.files.ids("")
	var entries []indexEntry
	for _, id := range ids {
		if known[id] {
			continue
		}
		entry, err := x.describe(id)
		if err != nil {
			info, statErr := os.Stat(x.files.path(id, fileEnding))
			if statErr != nil || isKind(err, domain.NotFound) {
				continue
			}
			entry = indexEntry{time: info.ModTime().UnixNano()}
		}
		entry.id, entry.unindexed = id, true
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, listOrder)
	return entries, err
}
