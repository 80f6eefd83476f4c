package store

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// timeStampSlack allows for file systems whose time stamps are coarser than the clock.
const timeStampSlack = 2 * time.Second

// listChecked yields what listAll does, but usually finds the first entry without a look at the whole store.
func (x index) listChecked(wanted func(indexEntry) bool) iter.Seq2[indexEntry, error] {
	return func(yield func(indexEntry, error) bool) {
		first, found := x.verifiedFirst(wanted)
		if found && !yield(first, nil) {
			return
		}
		x.listAll(func(entry indexEntry) bool { return wanted(entry) && entry.id != first.id })(yield)
	}
}

// verifiedFirst returns the latest wanted entry of the index, unless a file that the index lacks may be later.
func (x index) verifiedFirst(wanted func(indexEntry) bool) (first indexEntry, found bool) {
	for entry, err := range x.list(wanted) {
		if err != nil || entry.unindexed || x.mayLackFileSince(time.Unix(0, entry.time).Add(-timeStampSlack)) {
			break
		}
		return entry, true
	}
	return indexEntry{}, false
}

// mayLackFileSince reports whether a file that was made after a moment may be missing from the index.
// Making a file changes the time of its shard, so only the shards that have changed since are listed.
func (x index) mayLackFileSince(moment time.Time) bool {
	indexed := map[string]bool{}
	for entries, ceiling := range x.blocks() {
		for _, entry := range entries {
			indexed[entry.id] = true
		}
		if ceiling < moment.UnixNano() {
			break
		}
	}
	isMissing := func(id string) bool { return !indexed[id] && mayHaveChanged(x.files.path(id, fileEnding), moment) }
	shards, err := dirNames(x.files.dir)
	return err != nil || slices.ContainsFunc(shards, func(shard string) bool {
		if !mayHaveChanged(filepath.Join(x.files.dir, shard), moment) {
			return false
		}
		ids, err := x.files.idsIn(shard)
		return err != nil || slices.ContainsFunc(ids, isMissing)
	})
}

func mayHaveChanged(path string, since time.Time) bool {
	info, err := os.Stat(path)
	return err != nil || !info.ModTime().Before(since)
}
