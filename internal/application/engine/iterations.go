package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// An iteration of a for_each is numbered by the place of its item. Once the loop has read its items again, an item
// keeps the number, and so the records, of the iteration that has served it, wherever it stands in the new list.

// noteItems learns which item each iteration of a loop serves.
func (p *replay) noteItems(loop run.Path, decision *run.Decision) {
	items, _ := decision.Values["value"].([]domain.Value)
	earlier, served := p.items[loop], map[int]string{}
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
	p.items[loop] = served
	if !isNumbered {
		p.forgetChangedIterations(loop, earlier, served)
	}
}

// forgetChangedIterations follows a journal of awf 0.11.0, which ran an iteration again when another item took its place.
func (p *replay) forgetChangedIterations(loop run.Path, earlier, current map[int]string) {
	stale := map[string]bool{}
	for number, item := range earlier {
		if now, exists := current[number]; !exists || now != item {
			stale[strconv.Itoa(number)] = true
		}
	}
	if len(stale) == 0 {
		return
	}
	for path := range p.records {
		rest, inside := strings.CutPrefix(string(path), string(loop)+"[")
		number, _, _ := strings.Cut(rest, "]")
		if inside && stale[number] {
			delete(p.records, path)
		}
	}
}

// numberIterations returns the number of the iteration for each of a loop's masked items.
// A new item takes the first number, from its own place on, that has no records.
func (p *replay) numberIterations(loop run.Path, items []domain.Value) []int {
	served := p.items[loop]
	taken, byItem := map[int]bool{}, map[string][]int{}
	for _, number := range slices.Sorted(maps.Keys(served)) {
		if p.hasRecords(loop.Iteration(number)) {
			taken[number] = true
			byItem[served[number]] = append(byItem[served[number]], number)
		}
	}
	numbers, free := make([]int, len(items)), 0
	for place, item := range items {
		text := domain.Format(item)
		if known := byItem[text]; len(known) > 0 {
			numbers[place], byItem[text] = known[0], known[1:]
			continue
		}
		free = max(free, place)
		for taken[free] {
			free++
		}
		numbers[place], taken[free] = free, true
	}
	return numbers
}

// hasRecords reports whether anything inside an iteration is recorded. Only a running loop may ask: by then the records no longer change.
func (p *replay) hasRecords(iteration run.Path) bool {
	p.findRecorded.Do(func() {
		p.recorded = map[run.Path]bool{}
		for path := range p.records {
			for holder := range path.Holders() {
				if strings.HasSuffix(string(holder), "]") {
					p.recorded[holder] = true
				}
			}
		}
	})
	return p.recorded[iteration]
}

// decideItems is decide for a loop's items, and also fixes the numbers of their iterations.
func (l *loopRun) decideItems(ctx context.Context) (domain.Value, *domain.Error, error) {
	decision, err := l.lookUpDecision(ctx, l.path.Part("items"), func() *run.Decision {
		decision := newDecision(l.readItems())
		if decision.Error == nil && l.past.items[l.path] != nil {
			masked, _ := l.mask().Values(decision.Values)["value"].([]domain.Value)
			decision.Iterations = l.past.numberIterations(l.path, masked)
		}
		return decision
	})
	if err != nil {
		return nil, nil, err
	}
	l.numbers = decision.Iterations
	return decision.Values["value"], decision.Error, nil
}

// iterationPath returns the path of the iteration at a place in the loop, counted from 0.
func (l *loopRun) iterationPath(place int) run.Path {
	if place < len(l.numbers) {
		return l.path.Iteration(l.numbers[place])
	}
	return l.path.Iteration(place)
}
