package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"strings"
)

// indexEntry is what an index records about one run or thread.
type indexEntry struct {
	id string
	// time orders the list, in nanoseconds: when a run started, or a thread was last used.
	time int64
	// scope is a hash of the project or directory, or 0 if that is unknown.
	scope uint32
	flags byte
	// unindexed is set if the entry was made from a file that the index lacks. Such entries are listed last.
	unindexed bool
}

// The flags of a run.
const (
	completedFlag = 1 << iota
	chatFlag
)

func checksum(data []byte) uint32 {
	hash := fnv.New32a()
	_, _ = hash.Write(data)
	return hash.Sum32()
}

func scopeOf(dir string) uint32 {
	if dir == "" {
		return 0
	}
	return checksum([]byte(dir))
}

func (entry indexEntry) mayBeIn(scope uint32) bool {
	return scope == 0 || entry.scope == 0 || entry.scope == scope
}

func latestFirst(a, b indexEntry) int {
	return cmp.Or(cmp.Compare(b.time, a.time), strings.Compare(b.id, a.id))
}

// listOrder puts the latest first, but what the index lacks after all else.
func listOrder(a, b indexEntry) int {
	switch {
	case a.unindexed == b.unindexed:
		return latestFirst(a, b)
	case a.unindexed:
		return 1
	}
	return -1
}

// slotSize is the size of an entry on disk: time (8 bytes), ceiling (8), scope (4), flags (1), padded id (39), checksum (4).
// The ceiling is the latest time in this and all earlier slots, which tells a reader when it has read far enough back.
const slotSize = 64

func appendSlot(data []byte, entry indexEntry, ceiling int64) []byte {
	var slot [slotSize]byte
	binary.BigEndian.PutUint64(slot[0:], uint64(entry.time))
	binary.BigEndian.PutUint64(slot[8:], uint64(ceiling))
	binary.BigEndian.PutUint32(slot[16:], entry.scope)
	slot[20] = entry.flags
	copy(slot[21:60], entry.id)
	binary.BigEndian.PutUint32(slot[60:], checksum(slot[:60]))
	return append(data, slot[:]...)
}

func parseSlot(slot []byte) (entry indexEntry, ceiling int64, ok bool) {
	if len(slot) != slotSize || binary.BigEndian.Uint32(slot[60:]) != checksum(slot[:60]) {
		return indexEntry{}, 0, false
	}
	id, _, _ := bytes.Cut(slot[21:60], []byte{0})
	entry = indexEntry{
		id:    string(id),
		time:  int64(binary.BigEndian.Uint64(slot)),
		scope: binary.BigEndian.Uint32(slot[16:]),
		flags: slot[20],
	}
	return entry, int64(binary.BigEndian.Uint64(slot[8:])), true
}
