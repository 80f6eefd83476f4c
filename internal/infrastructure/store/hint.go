package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"strings"
)

// hint is what an index knows of a run or a thread.
type hint struct {
	id string
	// time orders the list, in nanoseconds: when a run started, or a thread was last used.
	time int64
	// scope is a hash of the project or directory, or 0 if that is unknown.
	scope uint32
	flags byte
	// stray is set if the index lacks it. Strays are listed last.
	stray bool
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

func (h hint) mayBeIn(scope uint32) bool { return scope == 0 || h.scope == 0 || h.scope == scope }

func latestFirst(a, b hint) int {
	return cmp.Or(cmp.Compare(b.time, a.time), strings.Compare(b.id, a.id))
}

// listOrder puts the latest first, but what the index lacks after all else.
func listOrder(a, b hint) int {
	switch {
	case a.stray == b.stray:
		return latestFirst(a, b)
	case a.stray:
		return 1
	}
	return -1
}

// slotSize is the size of a hint on disk: time (8 bytes), ceiling (8), scope (4), flags (1), padded id (39), checksum (4).
// The ceiling is the latest time in this and all earlier slots, which tells a reader when it has read far enough back.
const slotSize = 64

func appendSlot(data []byte, h hint, ceiling int64) []byte {
	var slot [slotSize]byte
	binary.BigEndian.PutUint64(slot[0:], uint64(h.time))
	binary.BigEndian.PutUint64(slot[8:], uint64(ceiling))
	binary.BigEndian.PutUint32(slot[16:], h.scope)
	slot[20] = h.flags
	copy(slot[21:60], h.id)
	binary.BigEndian.PutUint32(slot[60:], checksum(slot[:60]))
	return append(data, slot[:]...)
}

func parseSlot(slot []byte) (h hint, ceiling int64, ok bool) {
	if len(slot) != slotSize || binary.BigEndian.Uint32(slot[60:]) != checksum(slot[:60]) {
		return hint{}, 0, false
	}
	id, _, _ := bytes.Cut(slot[21:60], []byte{0})
	h = hint{id: string(id), time: int64(binary.BigEndian.Uint64(slot)), scope: binary.BigEndian.Uint32(slot[16:]), flags: slot[20]}
	return h, int64(binary.BigEndian.Uint64(slot[8:])), true
}
