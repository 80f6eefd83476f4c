package domain

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// minSecretLength spares short values, which would match innocent text, unless they are declared secret.
	minSecretLength = 6
	// minSecretLine is the shortest line of a secret that is looked for alone.
	minSecretLine = 8
	maxWordLength = 16
)

// TokenVariable holds the token that admits clients to awf's server. No step, agent or template gets it.
const TokenVariable = "AWF_TOKEN"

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

// IsWord reports whether a value could well stand in a text that has nothing to do with the secret.
func IsWord(value string) bool {
	return len(value) < minSecretLength || len(value) <= maxWordLength && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_-") == ""
}

// secret is a value or one of its forms.
type secret struct {
	name  string
	value []byte
}

// formsOf returns a value, and each other text that it becomes on its way through templates, shells, requests and
// error messages. A form is named by the name and, after colons, what was done to it.
func formsOf(name, value string) (forms []secret) {
	seen := map[string]bool{"": true}
	add := func(name, text string) {
		if !seen[text] {
			seen[text], forms = true, append(forms, secret{name, []byte(text)})
		}
	}
	derive := func(from []secret, how string, change func(string) string) {
		for _, form := range from {
			add(form.name+":"+how, change(string(form.value)))
		}
	}
	inJSON := func(text string) string { return unquoted(unquoted(Format([]Value{text}))) }
	inShell := func(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }

	add(name, value)
	add(name+":trimmed", strings.TrimSpace(value))
	add(name+":joined", strings.Join(strings.Fields(Plain(value)), " "))
	plain := forms
	derive(plain, "json", inJSON)
	derive(plain, "json-html", func(text string) string {
		quoted, _ := json.Marshal(text)
		return unquoted(string(quoted))
	})
	derive(plain, "json-ascii", func(text string) string { return escapeUnicode(inJSON(text)) })
	derive(plain, "quoted", func(text string) string { return unquoted(strconv.Quote(text)) })
	derive(plain, "sh", inShell)
	derive(plain, "sh-double", strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace)
	derive(plain, "query", url.QueryEscape)
	derive(plain, "path", func(text string) string { return (&url.URL{Path: text}).EscapedPath() })
	escaped := forms[len(plain):]
	derive(escaped, "json", inJSON)
	derive(escaped, "sh", inShell)
	for i, line := range strings.Split(value, "\n") {
		// The dashed lines around a key are those around any other.
		if line = strings.TrimSpace(line); len(line) >= minSecretLine && !strings.HasPrefix(line, "-----") {
			add(name+":line"+strconv.Itoa(i+1), line)
		}
	}
	return forms
}

func unquoted(text string) string { return text[1 : len(text)-1] }

func escapeUnicode(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}
