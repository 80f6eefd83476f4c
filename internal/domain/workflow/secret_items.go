package workflow

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
)

// itemReference matches a placeholder that prints a loop's item: with the steps to an outer loop, and the fields within the item.
var itemReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(printedStart + `loop((?:\.(?i:parent))*)\.(?i:item)\b((?:\.\w+)*)`)
})

// PassedItem says that the items of a for_each state go to a secret input.
type PassedItem struct {
	Loop string
	// Fields leads to the part of an item that is passed. It is empty for the whole item.
	Fields []string
}

// Part returns what is passed of an item, or nil if the item lacks it.
func (p PassedItem) Part(item domain.Value) domain.Value {
	for _, field := range p.Fields {
		object, _ := item.(map[string]domain.Value)
		item = object[field]
	}
	return item
}

// passItems marks as secret the items that a template of the named state prints, and what their loops read them from.
func (w *Workflow) passItems(state, template string, target *Input) {
	for _, reference := range itemReference().FindAllStringSubmatch(template, -1) {
		loops := []string{state}
		for range strings.Count(reference[1], ".") + 1 {
			loops = w.loopsAround(loops)
		}
		for _, loop := range loops {
			w.passItemsOf(PassedItem{Loop: loop, Fields: strings.Split(reference[2], ".")[1:]}, target)
		}
	}
}

func (w *Workflow) passItemsOf(passed PassedItem, target *Input) {
	isSame := func(other PassedItem) bool {
		return other.Loop == passed.Loop && slices.Equal(other.Fields, passed.Fields)
	}
	if slices.ContainsFunc(w.Passed.Items, isSame) {
		return
	}
	w.Passed.Items = append(w.Passed.Items, passed)
	items := w.States[passed.Loop].Action.(*Loop).Items
	if text, isText := items.(domain.Text); isText && !domain.IsTemplate(text.Source) {
		items = literalItems(text)
	}
	list, isList := items.([]domain.Value)
	if !isList {
		w.passValue(passed.Loop, items, target)
	}
	for _, item := range list {
		if _, isText := item.(domain.Text); !isText {
			item = passed.Part(item)
		}
		w.passValue(passed.Loop, item, target)
	}
}

// literalItems returns the items of a list that is written as text.
func literalItems(text domain.Text) (items []domain.Value) {
	parsed, _ := domain.ParseJSON(text.Source)
	if list, isList := parsed.([]domain.Value); isList {
		return list
	}
	for _, item := range domain.SplitList(text.Source) {
		items = append(items, item)
	}
	return items
}

// loopsAround returns the nearest loops that hold the named states, directly or by way of parallel states.
func (w *Workflow) loopsAround(states []string) (loops []string) {
	seen := map[string]bool{}
	for states = slices.Clone(states); len(states) > 0; states = states[1:] {
		for _, name := range w.Order {
			outer := w.States[name]
			if seen[name] || !slices.ContainsFunc(outer.Children(), func(child domain.Text) bool { return child.Source == states[0] }) {
				continue
			}
			seen[name] = true
			if _, isLoop := outer.Action.(*Loop); isLoop {
				loops = append(loops, name)
			} else {
				states = append(states, name)
			}
		}
	}
	return loops
}
