package replay

import (
	"maps"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// An iteration of a for_each is numbered by the place of its item. Once the loop has read its items again, an item
// keeps the number, and so the records, of the iteration that has served it, wherever it stands in the new list.

// HasItems reports whether a loop has read its items before.
func (h *History) HasItems(loop run.Path) bool { return h.items[loop] != nil }

// noteItems learns which item each iteration of a loop serves.
func (h *History) noteItems(loop run.Path, decision *run.Decision) {
	items, _ := decision.Values["value"].([]domain.Value)
	earlier := h.items[loop]
	served := map[int]string{}
	isNumbered := len(decision.Iterations) > 0 && len(decision.Iterations) == len(items)
	if isNumbered && earlier != nil {
		served = earlier // An item that has left the list may come back.
	}
	for place, item := range items {
		number := place
		if isNumbered {
			number = decision.Iterations[place]
		}
		served[number] = domain.Format(item)
	}
	h.items[loop] = served
	if !isNumbered {
		h.forgetChangedIterations(loop, earlier, served)
	}
}

// forgetChangedIterations follows a journal of awf 0.11.0, which ran an iteration again when another item took its place.
func (h *History) forgetChangedIterations(loop run.Path, earlier, current map[int]string) {
	stale := map[run.Path]bool{}
	for number, item := range earlier {
		if now, exists := current[number]; !exists || now != item {
			stale[loop.Iteration(number)] = true
		}
	}
	if len(stale) == 0 {
		return
	}
	for path := range h.records {
		for holder := range path.Holders() {
			if stale[holder] {
				delete(h.records, path)
			}
		}
	}
}

// NumberIterations returns the number of the iteration for each of a loop's masked items.
// A new item takes the first number, from its own place on, that has no records.
func (h *History) NumberIterations(loop run.Path, items []domain.Value) []int {
	served := h.items[loop]
	taken := map[int]bool{}
	byItem := map[string][]int{}
	for _, number := range slices.Sorted(maps.Keys(served)) {
		if h.hasRecords(loop.Iteration(number)) {
			taken[number] = true
			byItem[served[number]] = append(byItem[served[number]], number)
		}
	}
	numbers := make([]int, len(items))
	free := 0
	for place, item := range items {
		text := domain.Format(item)
		if known := byItem[text]; len(known) > 0 {
			numbers[place] = known[0]
			byItem[text] = known[1:]
			continue
		}
		free = max(free, place)
		for taken[free] {
			free++
		}
		numbers[place] = free
		taken[free] = true
	}
	return numbers
}

// hasRecords reports whether anything inside an iteration is recorded. Only a running loop may ask: by then the records no longer change.
func (h *History) hasRecords(iteration run.Path) bool {
	h.findRecorded.Do(func() {
		h.recorded = map[run.Path]bool{}
		for path := range h.records {
			for holder := range path.Holders() {
				if holder.Last().Iteration != run.NoIteration {
					h.recorded[holder] = true
				}
			}
		}
	})
	return h.recorded[iteration]
}
