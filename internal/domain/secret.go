package domain

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	markerStart = "***{"
	markerEnd   = "}"
	// minSecretLength spares short values, which would match innocent text, unless they are declared secret.
	minSecretLength = 6
	// InputSecretPrefix starts the name of a secret that is an input's value.
	InputSecretPrefix = "inputs."
)

// IsSecretName reports whether an input or variable is named like a secret.
func IsSecretName(name string) bool {
	name = strings.ToUpper(name)
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	ends := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return strings.Contains(name, "_SECRET_") ||
		slices.ContainsFunc([]string{"SECRET_", "API_KEY", "PASSWORD", "TOKEN"}, starts) ||
		slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "API_KEY", "PRIVATE_KEY"}, ends)
}

// LooksSecret reports whether a value that nobody declared secret must be treated as one.
func LooksSecret(name, value string) bool {
	if len(value) < minSecretLength || !IsSecretName(name) {
		return false
	}
	return strings.Trim(strings.Replace(strings.TrimPrefix(value, "-"), ".", "", 1), "0123456789") != ""
}

// Marker returns the text that stands for a secret.
func Marker(name string) string { return markerStart + name + markerEnd }

type secret struct {
	name  string
	value []byte
}

// Secrets masks text in a way that can be undone. The zero value knows none. A value never changes: With returns a new one.
type Secrets struct {
	// known is sorted longest first, so that a secret inside another does not uncover the rest.
	known []secret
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
		marked := byName[name] != nil && byName[name].Secret
		if !marked && !IsSecretName(name) {
			continue
		}
		if text := Format(values[name]); marked || LooksSecret(name, text) {
			s = s.With(InputSecretPrefix+name, text)
		}
	}
	return s
}

// With returns the secrets and one more. If the name is taken by another value, a number is added to it.
// The forms that the value takes inside JSON and shell quotes are secrets too, named by the name, a colon and the form.
func (s Secrets) With(name, value string) Secrets {
	base := strings.NewReplacer(markerEnd, "_", ":", "_").Replace(name)
	name = base
	for n := 2; ; n++ {
		known, taken := s.Value(name)
		if value == "" || taken && known == value {
			return s
		}
		if !taken {
			break
		}
		name = base + "." + strconv.Itoa(n)
	}
	all := append(slices.Clone(s.known), secret{name, []byte(value)})
	strict, _ := json.Marshal(value)
	relaxed, trimmed := Format([]Value{value}), strings.TrimSpace(value)
	for _, form := range []secret{
		{name + ":json", []byte(relaxed[2 : len(relaxed)-2])},
		{name + ":json-html", strict[1 : len(strict)-1]},
		{name + ":trimmed", []byte(trimmed)},
		{name + ":sh", []byte(strings.ReplaceAll(trimmed, "'", `'\''`))},
		{name + ":sh-double", []byte(strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(trimmed))},
	} {
		if len(form.value) > 0 && !slices.ContainsFunc(all[len(s.known):], func(other secret) bool { return bytes.Equal(other.value, form.value) }) {
			all = append(all, form)
		}
	}
	slices.SortStableFunc(all, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
	return Secrets{all}
}

// Value returns the secret of this name. The empty name stands for the start of a marker in ordinary text.
func (s Secrets) Value(name string) (string, bool) {
	for _, known := range s.known {
		if known.name == name {
			return string(known.value), true
		}
	}
	return markerStart, name == ""
}

// IsEmpty reports whether no secret is known.
func (s Secrets) IsEmpty() bool { return len(s.known) == 0 }

// Mask replaces each secret by its marker. Text that looks like a marker is escaped, so that Reveal returns it as it was.
func (s Secrets) Mask(text string) string {
	if !strings.Contains(text, markerStart) && !slices.ContainsFunc(s.known, func(known secret) bool {
		return len(text) >= len(known.value) && strings.Contains(text, string(known.value))
	}) {
		return text
	}
	masker := s.Masker()
	return string(masker.scan([]byte(text), true))
}

// Redact masks text that is only shown and may hold markers already, which stay as they are.
func (s Secrets) Redact(text string) string {
	return strings.ReplaceAll(s.Mask(text), Marker(""), markerStart)
}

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

// Masker masks a stream, however it is cut into pieces.
type Masker struct {
	patterns []secret
	held     []byte
	// Found names the secrets that were masked, and has "" if a marker was escaped.
	Found []string
}

// Masker returns a Masker for one stream.
func (s Secrets) Masker() *Masker {
	return &Masker{patterns: append(slices.Clip(s.known), secret{"", []byte(markerStart)})}
}

// Next returns the masked form of the stream's next piece, less an end that may be the start of a secret.
// The result may share memory with piece.
func (m *Masker) Next(piece []byte) []byte {
	if len(m.held) > 0 {
		piece = append(m.held, piece...)
	}
	return m.scan(piece, false)
}

// Flush returns what is still held back.
func (m *Masker) Flush() []byte { return m.scan(m.held, true) }

func (m *Masker) scan(text []byte, final bool) []byte {
	var masked []byte
	done := 0
	next := make([]int, len(m.patterns))
	for i := range next {
		next[i] = -1
	}
	for {
		first := 0
		for i, pattern := range m.patterns {
			if next[i] < done {
				next[i] = done + firstMatch(text[done:], pattern.value, final)
			}
			if next[i] < next[first] {
				first = i
			}
		}
		start, pattern := next[first], m.patterns[first]
		if start+len(pattern.value) > len(text) {
			m.held = bytes.Clone(text[start:])
			if masked == nil {
				return text[:start]
			}
			return append(masked, text[done:start]...)
		}
		masked = append(append(masked, text[done:start]...), Marker(pattern.name)...)
		done = start + len(pattern.value)
		if !slices.Contains(m.Found, pattern.name) {
			m.Found = append(m.Found, pattern.name)
		}
	}
}

// firstMatch returns where pattern starts in text or, unless final, where the end of text starts to spell it; else len(text).
func firstMatch(text, pattern []byte, final bool) int {
	if at := bytes.Index(text, pattern); at >= 0 {
		return at
	}
	for at := max(len(text)-len(pattern)+1, 0); !final && at < len(text); at++ {
		if bytes.HasPrefix(pattern, text[at:]) {
			return at
		}
	}
	return len(text)
}

// Unescaped undoes the masking of a stream in which no secret was found.
func Unescaped(masked io.Reader) io.Reader { return &unescaper{masked: bufio.NewReader(masked)} }

type unescaper struct {
	masked *bufio.Reader
	// recent holds the last bytes that were passed on.
	recent [len(markerStart)]byte
}

func (u *unescaper) Read(into []byte) (n int, err error) {
	for n < len(into) {
		if into[n], err = u.masked.ReadByte(); err != nil {
			return n, err
		}
		closesMarker := string(u.recent[:]) == markerStart
		u.recent[copy(u.recent[:], u.recent[1:])] = into[n]
		if !closesMarker {
			n++
		}
	}
	return n, nil
}
