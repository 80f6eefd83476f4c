package store

import (
	"iter"
	"math"
	"os"
	"slices"
	"syscall"

	"awf/internal/domain"
)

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

// listAll is list for a caller that must not miss the latest: a file that the index lacks comes in its proper place.
// It reads all of the index and the shelf before it yields.
func (x index) listAll(wanted func(hint) bool) iter.Seq2[hint, error] {
	return func(yield func(hint, error) bool) {
		var hints []hint
		for h, err := range x.list(wanted) {
			if err != nil {
				yield(hint{}, err)
				return
			}
			hints = append(hints, h)
		}
		slices.SortFunc(hints, latestFirst)
		for _, h := range hints {
			if !yield(h, nil) {
				return
			}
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
