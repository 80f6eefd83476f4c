package domain

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// The parts of a marker, such as ***{inputs.key@deploy:json:first40}.
const (
	markerStart = "***{"
	markerEnd   = "}"
	// InputSecretPrefix starts the name of a secret that is an input's value.
	InputSecretPrefix = "inputs."
	// DefaultSecretInfix stands before the workflow whose default the value is.
	DefaultSecretInfix = "@"
	// cutForm stands before the length of a secret's start.
	cutForm = ":first"
	// numberForm ends the name of a marker that takes a number's place among values.
	numberForm = ":number"
)

// Marker returns the text that stands for a secret.
func Marker(name string) string { return markerStart + name + markerEnd }

// Secrets masks text in a way that can be undone. The zero value knows none. A value never changes: With returns a new one.
type Secrets struct {
	// known is sorted longest first, so that a secret inside another does not uncover the rest.
	known []secret
	// earlier holds those that known has had no room for.
	earlier *secretIndex
}

func longestFirst(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) }

// suspects returns the secrets that text may hold or end inside, the longest first.
func (s Secrets) suspects(text []byte) []secret {
	found := s.earlier.within(text)
	if len(found) == 0 {
		return s.known
	}
	slices.SortStableFunc(found, longestFirst)
	return merged(found, s.known, longestFirst)
}

// WithEnvironment returns the secrets and those among the variables, each under its variable's name.
func (s Secrets) WithEnvironment(environ []string) Secrets {
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); LooksSecret(name, value) {
			s = s.With(name, value)
		}
	}
	return s
}

// WithInputs returns the secrets and those among the values, each under "inputs." and its name.
func (s Secrets) WithInputs(declared []Input, values Values) Secrets {
	byName := InputsByName(declared)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		s = s.withInput(name, "", byName[name] != nil && byName[name].Secret, values[name])
	}
	return s
}

// WithDefaults returns the secrets and those among a workflow's defaults, each under its input's name, "@" and the workflow's.
func (s Secrets) WithDefaults(workflow *Workflow) Secrets {
	for _, in := range workflow.Inputs {
		s = s.withInput(in.Name, DefaultSecretInfix+workflow.Source.Ref, in.Secret, in.Default)
	}
	return s
}

func (s Secrets) withInput(name, suffix string, declared bool, value Value) Secrets {
	if value == nil || !declared && (!IsSecretName(name) || !LooksSecret(name, Format(value))) {
		return s
	}
	return s.With(InputSecretPrefix+name+suffix, Format(value))
}

// With returns the secrets and one more, in all its forms. If the name is taken by another value, a number is added to it.
func (s Secrets) With(name, value string) Secrets {
	base := strings.ReplaceAll(strings.ReplaceAll(name, markerEnd, "_"), ":", "_")
	isSame := func(known secret) bool {
		if string(known.value) != value {
			return false
		}
		number, numbered := strings.CutPrefix(known.name, base+"_")
		return known.name == base || numbered && number != "" && strings.Trim(number, "0123456789") == "" && s.named(base) != nil
	}
	if value == "" || slices.ContainsFunc(s.known, isSame) || slices.ContainsFunc(s.earlier.valued([]byte(value)), isSame) {
		return s
	}
	if len(s.known) > maxUnindexed {
		s = Secrets{earlier: s.earlier.with(s.known)}
	}
	return Secrets{merged(s.known, formsOf(s.freeName(base), value), longestFirst), s.earlier}
}

// freeName returns base, or else base with a number after those that are taken.
func (s Secrets) freeName(base string) string {
	name := func(n int) string {
		if n == 0 {
			return base
		}
		return base + "_" + strconv.Itoa(n+1)
	}
	bound := 0
	for s.named(name(bound)) != nil {
		bound = 2*bound + 1
	}
	return name(sort.Search(bound, func(n int) bool { return s.named(name(n)) == nil }))
}

// Value returns what the marker of this name stands for. The empty name stands for the start of a marker in ordinary text.
func (s Secrets) Value(name string) (string, bool) {
	name, digits, _ := strings.Cut(strings.TrimSuffix(name, numberForm), cutForm)
	value := s.named(name)
	if value == nil {
		return markerStart, name == ""
	}
	if length, err := strconv.ParseUint(digits, 10, 31); err == nil {
		value = value[:min(int(length), len(value))]
	}
	return string(value), true
}

func (s Secrets) named(name string) []byte {
	for _, list := range [][]secret{s.known, s.earlier.named(name)} {
		if at := slices.IndexFunc(list, func(known secret) bool { return known.name == name }); at >= 0 {
			return list[at].value
		}
	}
	return nil
}

// IsEmpty reports whether no secret is known.
func (s Secrets) IsEmpty() bool { return len(s.known) == 0 }

// Mask replaces each secret by its marker. Text that looks like a marker is escaped, so that Reveal returns it as it was.
func (s Secrets) Mask(text string) string {
	suspects := s.known
	if s.earlier != nil {
		suspects = s.suspects([]byte(text))
	}
	if strings.Contains(text, markerStart) || slices.ContainsFunc(suspects, func(known secret) bool {
		return len(text) >= len(known.value) && strings.Contains(text, string(known.value))
	}) {
		text = string(s.Masker().scan([]byte(text), true))
	}
	if s.IsEmpty() || !strings.Contains(text, ellipsis) {
		return text
	}
	pieces := strings.Split(text, ellipsis)
	for i, piece := range pieces[:len(pieces)-1] {
		pieces[i] = s.maskCutEnd(piece)
	}
	return strings.Join(pieces, ellipsis)
}

// maskCutEnd masks the start of a secret at the end of masked text, where Head has cut off the rest.
func (s Secrets) maskCutEnd(masked string) string {
	end := []byte(masked)
	if last := bytes.LastIndex(end, []byte(markerStart)); last >= 0 {
		_, end, _ = bytes.Cut(end[last:], []byte(markerEnd))
	}
	name, longest := "", minSecretLength-1
	for _, known := range s.suspects(end) {
		if length := len(end) - firstMatch(end, known.value, false); length > longest {
			name, longest = known.name, length
		}
	}
	if name == "" {
		return masked
	}
	return masked[:len(masked)-longest] + Marker(name+cutForm+strconv.Itoa(longest))
}

// MaskEvent returns the event as it is stored and shown.
func (s Secrets) MaskEvent(e Event) Event { return Rewriter(s.Mask).event(e, s.maskSource) }

// maskSource masks a workflow's text. A mere word in it is the author's, even if a secret happens to equal it: as a
// marker it would tie a resume to that secret, and change with it. A default that stands nowhere else is no such word.
func (s Secrets) maskSource(text string) string {
	return Secrets{known: slices.DeleteFunc(slices.Clone(s.suspects([]byte(text))), func(known secret) bool {
		value := string(known.value)
		return IsWord(value) && (!strings.Contains(known.name, DefaultSecretInfix) || strings.Count(text, value) > 1)
	})}.Mask(text)
}

// Redact masks text that is only shown and may hold markers already, which stay as they are.
func (s Secrets) Redact(text string) string { return Unescape(s.Mask(text)) }

// Unescape returns masked text as people are to see it: what only looks like a marker stands as it was written.
func Unescape(masked string) string {
	return strings.ReplaceAll(masked, markerStart+markerEnd, markerStart)
}

// Shown returns a masked event as viewers get it.
func (e Event) Shown() Event { return Rewriter(Unescape).Event(e) }

// Reveal undoes Mask. A marker whose secret is unknown stays, and its name goes to missing.
func (s Secrets) Reveal(text string, missing func(name string)) string {
	var revealed strings.Builder
	for {
		before, rest, _ := strings.Cut(text, markerStart)
		name, after, found := strings.Cut(rest, markerEnd)
		if !found {
			break
		}
		value, known := s.Value(name)
		if !known {
			missing(name)
			value = Marker(name)
		}
		revealed.WriteString(before)
		revealed.WriteString(value)
		text = after
	}
	if revealed.Len() == 0 {
		return text
	}
	return revealed.String() + text
}

// Cut applies cut, which shortens text, so that no part of a secret is left behind where Mask would miss it.
func (s Secrets) Cut(text string, cut func(string) string) string {
	return s.Reveal(cut(s.Mask(text)), func(string) {})
}
