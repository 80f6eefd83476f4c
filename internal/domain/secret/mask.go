package secret

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// Mask replaces each secret by its marker. Text that looks like a marker is escaped, so that Reveal returns it as it was.
func (s Set) Mask(text string) string {
	if strings.Contains(text, markerStart) || strings.IndexByte(text, escapeByte) >= 0 || slices.ContainsFunc(s.known, func(known form) bool {
		return len(text) >= len(known.value) && strings.Contains(text, string(known.value))
	}) {
		text = string(s.Masker().scan([]byte(text), true))
	}
	if s.IsEmpty() || !strings.Contains(text, display.Ellipsis) {
		return text
	}
	pieces := strings.Split(text, display.Ellipsis)
	for i, piece := range pieces[:len(pieces)-1] {
		pieces[i] = s.maskCutEnd(piece)
	}
	return strings.Join(pieces, display.Ellipsis)
}

// maskCutEnd masks the start of a secret at the end of masked text, where Head has cut off the rest.
func (s Set) maskCutEnd(masked string) string {
	end := []byte(masked)
	if last := bytes.LastIndex(end, []byte(markerStart)); last >= 0 {
		_, end, _ = bytes.Cut(end[last:], []byte(markerEnd))
	}
	name, longest := "", credential.MinLength-1
	for _, known := range s.known {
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
func (s Set) MaskEvent(e run.Event) run.Event {
	return walker{text: s.Mask, source: s.maskSource}.event(e)
}

// maskSource masks a workflow's text. It leaves a plain word alone even if a secret happens to equal it, because a marker
// there would make a resume depend on that secret. A secret default that occurs only once in the text is always masked.
func (s Set) maskSource(text string) string {
	return Set{known: slices.DeleteFunc(slices.Clone(s.known), func(known form) bool {
		value := string(known.value)
		return credential.IsWord(value) && (!strings.Contains(known.name, DefaultInfix) || strings.Count(text, value) > 1)
	})}.Mask(text)
}

// Redact masks text that is only shown and may hold markers already, which stay as they are.
func (s Set) Redact(text string) string { return Unescape(s.Mask(text)) }

// Unescape returns masked text as people are to see it: what only looks like a marker stands as it was written.
func Unescape(masked string) string {
	return strings.ReplaceAll(masked, markerStart+markerEnd, markerStart)
}

// Shown returns a masked event as viewers get it.
func Shown(e run.Event) run.Event {
	e.Checks = nil
	return Rewriter(Unescape).Event(e)
}

// Reveal undoes Mask. A marker whose secret is unknown stays, and its name goes to missing.
func (s Set) Reveal(text string, missing func(name string)) string {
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
func (s Set) Cut(text string, cut func(string) string) string {
	return s.Reveal(cut(s.Mask(text)), func(string) {})
}

// MarkerNames returns the names of the secrets whose markers stand in masked text, without their forms.
func MarkerNames(masked string) (names []string) {
	Set{}.Reveal(masked, func(marker string) {
		name, _, _ := strings.Cut(marker, ":")
		names = append(names, name)
	})
	return names
}
