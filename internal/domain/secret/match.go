package secret

import (
	"bytes"
	"strconv"
)

const (
	escapeByte = 0x1b
	// maxColorBytes bounds the color codes between two characters of a secret, and with it what a Masker holds back.
	maxColorBytes = 128
)

// match is where a text spells a secret. If open is set, the text ends before the secret does.
// A match that starts at the end of the text stands for none.
type match struct {
	start, end int
	open       bool
}

// findPlain returns the first match of pattern. With final set, the text does not go on, so no match is open.
func findPlain(text, pattern []byte, from int, final bool) match {
	start := from + firstMatch(text[from:], pattern, final)
	end := start + len(pattern)
	return match{start, end, end > len(text)}
}

// findColored is findPlain for text in which color codes may interrupt the pattern, as grep's do.
func findColored(text, pattern []byte, from int, final bool) match {
	for start := from; ; start++ {
		skipped := bytes.IndexByte(text[start:], pattern[0])
		if skipped < 0 {
			return match{len(text), len(text), true}
		}
		start += skipped
		at, matched := start, 0
		for matched < len(pattern) && at < len(text) && text[at] == pattern[matched] {
			at, matched = at+1, matched+1
			if matched < len(pattern) && pattern[matched] != escapeByte {
				at += colorLength(text[at:])
			}
		}
		if matched == len(pattern) || at == len(text) && !final {
			return match{start, at, matched < len(pattern)}
		}
	}
}

// colorLength returns the length of the color codes that start text. The last may be cut off by the end of text.
func colorLength(text []byte) (length int) {
	for length < len(text) && text[length] == escapeByte {
		end := length + 1
		if end < len(text) && text[end] != '[' {
			break
		}
		end++
		for end < min(len(text), maxColorBytes) && '0' <= text[end] && text[end] <= ';' {
			end++
		}
		if end >= len(text) {
			return len(text)
		}
		if end >= maxColorBytes || text[end] != 'm' && text[end] != 'K' {
			break
		}
		length = end + 1
	}
	return length
}

// appendMarkers adds the marker for a match. If color codes interrupt the secret, they stay, and each piece gets a marker.
func appendMarkers(masked, matched []byte, pattern form) []byte {
	if len(matched) == len(pattern.value) {
		return append(masked, Marker(pattern.name)...)
	}
	for offset := 0; len(matched) > 0; {
		length := 1
		for length < len(matched) && (matched[length] != escapeByte || pattern.value[offset+length] == escapeByte) {
			length++
		}
		name := pattern.name
		if offset > 0 {
			name += restForm + strconv.Itoa(offset)
		}
		if length < len(matched) {
			name += cutForm + strconv.Itoa(length)
		}
		colors := matched[length : length+colorLength(matched[length:])]
		masked = append(append(masked, Marker(name)...), colors...)
		offset, matched = offset+length, matched[length+len(colors):]
	}
	return masked
}

// form is one text to look for: a secret's value, or an escaped, encoded or partial version of it.
type form struct {
	name  string
	value []byte
}
