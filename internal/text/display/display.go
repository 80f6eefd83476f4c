package display

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// Ellipsis marks the place where text was cut off.
const Ellipsis = "…"

var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?|[ -/]*[0-~])`)
})

// Plain returns text as valid UTF-8 without escape sequences and control characters, line feeds and tabs apart.
// A carriage return alone becomes a line feed, so that nothing is overwritten.
func Plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequence().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case isHiddenControl(r):
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func isHiddenControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// Literal returns text with each character that could hide another written out, for showing a command before it is approved.
func Literal(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if isHiddenControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// OneLine returns text as one plain line of at most limit bytes and an ellipsis.
func OneLine(text string, limit int) string {
	return Head(strings.Join(strings.Fields(Plain(Head(text, 4*limit))), " "), limit)
}

// Head returns the first limit bytes of text, cut between characters, with an ellipsis if anything is left out.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + Ellipsis
}

// Tail returns the last lines of text, within limit bytes, without the final line break.
func Tail(text string, lines, limit int) string {
	text = strings.TrimRight(text, "\r\n")
	start := max(len(text)-limit, 0)
	for at := len(text) - 1; at > start; at-- {
		if text[at] != '\n' {
			continue
		}
		lines--
		if lines == 0 {
			start = at + 1
			break
		}
	}
	return strings.ToValidUTF8(text[start:], "")
}

// Count returns "1 step" or "2 steps".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Duration rounds a duration for people: 12ms, 1.5s, 2m3s.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}
