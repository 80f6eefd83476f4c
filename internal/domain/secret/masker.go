package secret

import (
	"bufio"
	"bytes"
	"io"
	"slices"
)

// Masker masks a stream, however it is cut into pieces.
type Masker struct {
	secrets Set
	held    []byte
	// Found names the secrets that were masked, and has "" if a marker was escaped.
	Found []string
}

// Masker returns a Masker for one stream.
func (s Set) Masker() *Masker { return &Masker{secrets: s} }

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
	done, patterns := 0, append(slices.Clip(m.secrets.known), form{"", []byte(markerStart)})
	colored := bytes.IndexByte(text, escapeByte) >= 0
	next := make([]match, len(patterns))
	for i := range next {
		next[i].start = -1
	}
	for {
		first := 0
		for i, pattern := range patterns {
			switch {
			case next[i].start >= done:
			case colored && pattern.name != "":
				next[i] = findColored(text, pattern.value, done, final)
			default:
				next[i] = findPlain(text, pattern.value, done, final)
			}
			if next[i].start < next[first].start {
				first = i
			}
		}
		start, pattern := next[first].start, patterns[first]
		if next[first].open {
			m.held = bytes.Clone(text[start:])
			if masked == nil {
				return text[:start]
			}
			return append(masked, text[done:start]...)
		}
		masked = append(masked, text[done:start]...)
		done = next[first].end
		masked = appendMarkers(masked, text[start:done], pattern)
		if at, found := slices.BinarySearch(m.Found, pattern.name); !found {
			m.Found = slices.Insert(m.Found, at, pattern.name)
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

// Unescaped is Unescape for a stream.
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
		isEscape := string(u.recent[:]) == markerStart && into[n] == markerEnd[0]
		u.recent[copy(u.recent[:], u.recent[1:])] = into[n]
		if !isEscape {
			n++
		}
	}
	return n, nil
}
