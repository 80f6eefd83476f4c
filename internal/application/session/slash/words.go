package slash

import (
	"strings"
	"unicode"

	"awf/internal/domain"
)

// word is a part of a message, from the offset start to end. It is a binding if key is set, and else free text.
type word struct {
	start, end int
	key, value string
	// valueStart is where the value stands, with its quotes.
	valueStart int
	// explicit is set for a binding after --input.
	explicit bool
	mention  bool
}

func wordEnd(text string, from int) int {
	if length := strings.IndexFunc(text[from:], unicode.IsSpace); length >= 0 {
		return from + length
	}
	return len(text)
}

func skipSpace(text string, from int) int {
	return len(text) - len(strings.TrimLeftFunc(text[from:], unicode.IsSpace))
}

// words splits the text from an offset on. binds says which keys make a binding without --input.
// With an error it still returns the words so far, including the faulty one.
func (m Message) words(from int, binds func(key string) bool) ([]word, error) {
	var words []word
	m.unclosed = map[byte]bool{}
	for at := skipSpace(m.Text, from); at < len(m.Text); {
		next, err := m.word(at, binds)
		words = append(words, next)
		if err != nil {
			return words, err
		}
		at = skipSpace(m.Text, next.end)
	}
	return words, nil
}

// word reads the word that starts at an offset.
func (m Message) word(start int, binds func(key string) bool) (word, error) {
	if length := m.mentions[start]; length > 0 {
		return word{start: start, end: start + length, mention: true}, nil
	}
	plain := word{start: start, end: wordEnd(m.Text, start)}
	w, at := plain, start
	switch text := m.Text[start:plain.end]; {
	case text == "--input" || text == "-i":
		w.explicit, at = true, skipSpace(m.Text, plain.end)
	case strings.HasPrefix(text, "--input="):
		w.explicit, at = true, start+len("--input=")
	}
	if w.explicit {
		if pair, end, closed := m.unquote(at); closed && strings.Index(pair, "=") > 0 {
			w.key, w.value, _ = strings.Cut(pair, "=")
			w.end, w.valueStart = end, min(at+len(w.key)+2, end)
			return w, nil
		}
	}
	key, _, found := strings.Cut(m.Text[at:wordEnd(m.Text, at)], "=")
	if !found || !isKey(key) || !w.explicit && !binds(key) {
		if w.explicit && m.Text[start:plain.end] != "-i" {
			return plain, domain.Errorf(domain.BadUsage, "--input must be followed by key=value")
		}
		return plain, nil
	}
	w.key, w.valueStart = key, at+len(key)+1
	return m.withValue(w)
}

// withValue completes a binding by reading its value, which is a mention, a quoted text or a plain word.
func (m Message) withValue(w word) (word, error) {
	at := w.valueStart
	if after := skipSpace(m.Text, at); m.mentions[after] > 0 {
		w.end = wordEnd(m.Text, after+m.mentions[after])
		w.value = m.Text[after:w.end]
		return w, nil
	}
	value, end, closed := m.unquote(at)
	switch {
	case closed:
		w.value, w.end = value, end
	case end > at && !strings.Contains(m.Text[at+1:wordEnd(m.Text, at)], m.Text[at:at+1]):
		w.end = len(m.Text)
		return w, domain.Errorf(domain.BadUsage, "the quote that opens the value of %s is never closed", w.key)
	default:
		w.end = wordEnd(m.Text, at)
		w.value = m.Text[at:w.end]
	}
	return w, nil
}

func isKey(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_-.", r)
	})
}

// unquote reads a quoted value, which ends at the same quote before a space or the end. Within double quotes,
// \" and \\ stand for their second character. If no quote stands at the offset, end is that offset.
func (m Message) unquote(at int) (value string, end int, closed bool) {
	text := m.Text
	if at == len(text) || text[at] != '"' && text[at] != '\'' {
		return "", at, false
	}
	var unquoted strings.Builder
	for i := at + 1; i < len(text) && !m.unclosed[text[at]]; i++ {
		switch {
		case text[at] == '"' && text[i] == '\\' && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\'):
			i++
		case text[i] == text[at] && (i+1 == len(text) || startsWithSpace(text[i+1:min(i+5, len(text))])):
			return unquoted.String(), i + 1, true
		}
		unquoted.WriteByte(text[i])
	}
	m.unclosed[text[at]] = true
	return "", len(text), false
}

// Quote returns a value as it must be typed after key=, with quotes if it needs them.
func Quote(value string) string {
	if value != "" && !strings.ContainsFunc(value, unicode.IsSpace) && value[0] != '"' && value[0] != '\'' {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}
