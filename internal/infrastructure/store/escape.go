package store

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"
)

const escapeMark = string(utf8.RuneError)

// escapeBytes writes each byte that is not UTF-8, and each byte of the mark itself, as the mark and two hex digits.
func escapeBytes(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError {
			size = 1
			fmt.Fprintf(&escaped, "%s%02x", escapeMark, text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

func unescapeBytes(text string) string {
	parts := strings.Split(text, escapeMark)
	for i, part := range parts[1:] {
		if raw, err := hex.DecodeString(part[:min(len(part), 2)]); err == nil && len(raw) == 1 {
			parts[i+1] = string(raw) + part[2:]
		} else {
			parts[i+1] = escapeMark + part
		}
	}
	return strings.Join(parts, "")
}
