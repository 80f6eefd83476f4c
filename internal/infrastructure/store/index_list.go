package store

import (
	"iter"
	"math"
	"os"
	"slices"
)

// list yields the wanted entries in list order. It reads the index from its end, as far as the caller takes,
// and searches the directory only if the caller takes more than the index has.
func (x index) list(wanted func(indexEntry) bool) iter.Seq2[indexEntry, error] {
	return func(yield func(indexEntry, error) bool) {
		known := map[string]bool{}
		var waiting []indexEntry
		for entries, ceiling := range x.blocks() {
			for _, entry := range slices.Backward(entries) {
				if !known[entry.id] && wanted(entry) {
					waiting = append(waiting, entry)
				}
				known[entry.id] = true
			}
			slices.SortFunc(waiting, listOrder)
			for ; len(waiting) > 0 && waiting[0].time > ceiling; waiting = waiting[1:] {
				if !yield(waiting[0], nil) {
					return
				}
			}
		}
		strays, err := x.describeUnindexed(known)
		for _, entry := range append(waiting, strays...) {
			if wanted(entry) && !yield(entry, nil) {
				return
			}
		}
		if err != nil {
			yield(indexEntry{}, err)
		}
	}
}

// listAll is list for a caller that must not miss the latest: a file that the index lacks comes in its proper place.
// It reads all of the index and the directory before it yields.
func (x index) listAll(wanted func(indexEntry) bool) iter.Seq2[indexEntry, error] {
	return func(yield func(indexEntry, error) bool) {
		var entries []indexEntry
		for entry, err := range x.list(wanted) {
			if err != nil {
				yield(indexEntry{}, err)
				return
			}
			entries = append(entries, entry)
		}
		slices.SortFunc(entries, latestFirst)
		for _, entry := range entries {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

// blocks yields the undamaged entries in ever larger blocks from the end, each with a time that no earlier slot exceeds.
func (x index) blocks() iter.Seq2[[]indexEntry, int64] {
	return func(yield func([]indexEntry, int64) bool) {
		file, err := os.Open(x.path())
		if err != nil {
			return
		}
		defer file.Close()
		end, _ := sizeOf(file)
		end -= end % slotSize
		for length := int64(64 * slotSize); end > 0; length *= 2 {
			start := max(end-length, 0)
			data, _ := readAt(file, start, end-start)
			entries, bound := make([]indexEntry, 0, len(data)/slotSize), int64(math.MaxInt64)
			for slot := range slices.Chunk(data, slotSize) {
				if entry, ceiling, ok := parseSlot(slot); ok {
					entries, bound = append(entries, entry), min(bound, ceiling)
				}
			}
			end = start
			if end == 0 {
				bound = math.MinInt64
			}
			if !yield(entries, bound) {
				return
			}
		}
	}
}
