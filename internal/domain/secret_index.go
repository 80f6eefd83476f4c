package domain

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strings"
)

// maxUnindexed is how many forms of secrets are looked for one by one. Beyond that, an index is quicker.
const maxUnindexed = 256

// secretIndex finds, among any number of secrets, the few that a text holds. A nil one is empty, and none ever changes.
type secretIndex struct {
	byName, byValue []secret
}

func compareNames(a, b secret) int  { return strings.Compare(a.name, b.name) }
func compareValues(a, b secret) int { return bytes.Compare(a.value, b.value) }

func (x *secretIndex) with(more []secret) *secretIndex {
	x = cmp.Or(x, &secretIndex{})
	return &secretIndex{merged(x.byName, more, compareNames), merged(x.byValue, more, compareValues)}
}

// merged returns a sorted list with more in its places.
func merged(sorted, more []secret, compare func(a, b secret) int) []secret {
	all := make([]secret, 0, len(sorted)+len(more))
	for _, next := range slices.SortedStableFunc(slices.Values(more), compare) {
		before := sort.Search(len(sorted), func(i int) bool { return compare(sorted[i], next) > 0 })
		all, sorted = append(append(all, sorted[:before]...), next), sorted[before:]
	}
	return append(all, sorted...)
}

func (x *secretIndex) named(name string) []secret {
	if x != nil {
		if at, found := slices.BinarySearchFunc(x.byName, secret{name: name}, compareNames); found {
			return x.byName[at : at+1]
		}
	}
	return nil
}

// valued returns the secrets that are text, in the order in which they came.
func (x *secretIndex) valued(text []byte) []secret {
	if x == nil {
		return nil
	}
	start, _ := slices.BinarySearchFunc(x.byValue, secret{value: text}, compareValues)
	end := start
	for end < len(x.byValue) && bytes.Equal(x.byValue[end].value, text) {
		end++
	}
	return x.byValue[start:end]
}

// within returns, for each place in text, the longest secret that starts there, and one that the text ends inside.
func (x *secretIndex) within(text []byte) (found []secret) {
	if x == nil {
		return nil
	}
	seen := map[int]bool{}
	take := func(at int) {
		if !seen[at] {
			seen[at], found = true, append(found, x.valued(x.byValue[at].value)[0])
		}
	}
	for start := range text {
		for rest := text[start:]; len(rest) > 0; {
			after := sort.Search(len(x.byValue), func(i int) bool { return bytes.Compare(x.byValue[i].value, rest) > 0 })
			if after < len(x.byValue) && bytes.HasPrefix(x.byValue[after].value, text[start:]) {
				take(after)
			}
			if after == 0 {
				break
			}
			// A secret that starts the rest also starts the one that sorts just before it.
			before, shared := x.byValue[after-1].value, 0
			for shared < min(len(before), len(rest)) && before[shared] == rest[shared] {
				shared++
			}
			if rest = rest[:shared]; shared == len(before) {
				take(after - 1)
				break
			}
		}
	}
	return found
}
