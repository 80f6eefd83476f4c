package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"iter"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"

	"awf/internal/domain"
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

// listOrder puts the latest first.
func listOrder(a, b hint) int {
	switch {
	case a.stray == b.stray:
		return cmp.Or(cmp.Compare(b.time, a.time), strings.Compare(b.id, a.id))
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

// index is a log of hints, of which an id's last one counts. It only saves work: what it lacks is found on the shelf.
type index struct {
	shelf shelf
	// describe makes a hint from an id's file.
	describe func(id string) (hint, error)
}

func (x index) path() string { return x.shelf.dir + "/index" }

func (x index) edit(change func(*os.File) error) error {
	file, err := openFile(x.path(), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer func() { _ = release(file) }()
	if err := flock(file, syscall.LOCK_EX); err != nil {
		return err
	}
	return change(file)
}

// note records a hint. An index that is new, or damaged at its end, is rebuilt first.
func (x index) note(h hint) error {
	return x.edit(func(file *os.File) error {
		last, ceiling, end, ok := lastSlot(file)
		if !ok {
			if err := x.rebuild(file); err != nil {
				return err
			}
			last, ceiling, end, _ = lastSlot(file)
		}
		if last.id == h.id {
			end -= slotSize
		}
		_, err := file.WriteAt(appendSlot(nil, h, max(ceiling, h.time)), end)
		return err
	})
}

func lastSlot(file *os.File) (h hint, ceiling, end int64, ok bool) {
	end, _ = sizeOf(file)
	slot, _ := readAt(file, max(end-slotSize, 0), slotSize)
	h, ceiling, ok = parseSlot(slot)
	return h, ceiling, end, ok && end%slotSize == 0
}

func (x index) rebuild(file *os.File) error {
	hints, err := x.strays(nil)
	if err != nil {
		return err
	}
	var data []byte
	for _, h := range slices.Backward(hints) {
		data = appendSlot(data, h, h.time)
	}
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(data)))
}

// strays describes the files that are not known, in list order. A damaged one goes by its time of change.
func (x index) strays(known map[string]bool) ([]hint, error) {
	ids, err := x.shelf.ids("")
	var hints []hint
	for _, id := range ids {
		if known[id] {
			continue
		}
		h, err := x.describe(id)
		if err != nil {
			info, statErr := os.Stat(x.shelf.path(id, fileEnding))
			if statErr != nil || isKind(err, domain.NotFound) {
				continue
			}
			h = hint{time: info.ModTime().UnixNano()}
		}
		h.id, h.stray = id, true
		hints = append(hints, h)
	}
	slices.SortFunc(hints, listOrder)
	return hints, err
}

// list yields the wanted hints in list order. It reads the index from its end, as far as the caller takes,
// and searches the shelf only if the caller takes more than the index has.
func (x index) list(wanted func(hint) bool) iter.Seq2[hint, error] {
	return func(yield func(hint, error) bool) {
		known := map[string]bool{}
		var waiting []hint
		for hints, ceiling := range x.blocks() {
			for _, h := range slices.Backward(hints) {
				if !known[h.id] && wanted(h) {
					waiting = append(waiting, h)
				}
				known[h.id] = true
			}
			slices.SortFunc(waiting, listOrder)
			for ; len(waiting) > 0 && waiting[0].time > ceiling; waiting = waiting[1:] {
				if !yield(waiting[0], nil) {
					return
				}
			}
		}
		strays, err := x.strays(known)
		for _, h := range append(waiting, strays...) {
			if wanted(h) && !yield(h, nil) {
				return
			}
		}
		if err != nil {
			yield(hint{}, err)
		}
	}
}

// blocks yields the sound slots in ever larger blocks from the end, each with a time that no earlier slot exceeds.
func (x index) blocks() iter.Seq2[[]hint, int64] {
	return func(yield func([]hint, int64) bool) {
		file, err := openFile(x.path(), os.O_RDONLY)
		if err != nil {
			return
		}
		defer file.Close()
		end, _ := sizeOf(file)
		end -= end % slotSize
		for length := int64(64 * slotSize); end > 0; length *= 2 {
			start := max(end-length, 0)
			data, _ := readAt(file, start, end-start)
			hints, bound := make([]hint, 0, len(data)/slotSize), int64(math.MaxInt64)
			for slot := range slices.Chunk(data, slotSize) {
				if h, ceiling, ok := parseSlot(slot); ok {
					hints, bound = append(hints, h), min(bound, ceiling)
				}
			}
			end = start
			if end == 0 {
				bound = math.MinInt64
			}
			if !yield(hints, bound) {
				return
			}
		}
	}
}
