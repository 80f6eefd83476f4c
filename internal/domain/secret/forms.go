package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/text/display"
)

const (
	// minSecretItem is the shortest item of a secret with commas that is looked for alone.
	minSecretItem = 4
	// minEncodedSecret is the shortest secret that is looked for in base64.
	minEncodedSecret = 8
)

// formSet collects the texts that one secret may turn into. A text keeps the first name that it gets, and stored
// markers use those names, so a new kind of form must be added after the others.
type formSet struct {
	forms []form
	seen  map[string]bool
}

func (f *formSet) add(name, text string) {
	if text != "" && !f.seen[text] {
		f.seen[text] = true
		f.forms = append(f.forms, form{name, []byte(text)})
	}
}

func (f *formSet) derive(from []form, how string, change func(string) string) {
	for _, form := range from {
		f.add(form.name+":"+how, change(string(form.value)))
	}
}

// formsOf returns a value, and each other text that it becomes on its way through templates, shells, requests and
// error messages. A form is named by the name and, after colons, what was done to it.
func formsOf(name, value string) []form {
	set := formSet{seen: map[string]bool{}}
	set.add(name, value)
	set.add(name+":trimmed", strings.TrimSpace(value))
	set.add(name+":joined", strings.Join(strings.Fields(display.Plain(value)), " "))
	plain := set.forms
	set.addEscaped(plain)
	for i, line := range strings.Split(value, "\n") {
		// The BEGIN and END lines of a key are the same for every key, and so are not secret.
		line = strings.TrimSpace(line)
		if len(line) >= credential.MinLength && !strings.HasPrefix(line, "-----") {
			set.add(name+":line"+strconv.Itoa(i+1), line)
		}
	}
	set.addEncoded(plain)
	before := len(set.forms)
	for i, item := range itemsOf(value) {
		set.add(name+":item"+strconv.Itoa(i+1), item)
	}
	items := set.forms[before:]
	set.addEscaped(items)
	set.addEncoded(items)
	set.derive(plain, "octal", byteEscaped(`\%03o`))  // bash's $'…' outside a UTF-8 locale
	set.derive(plain, "bytes", byteEscaped(`\x%02x`)) // Python's b'…'
	return set.forms
}

// addEscaped adds the forms that awf's own templates, commands and messages produce.
func (f *formSet) addEscaped(plain []form) {
	before := len(f.forms)
	f.derive(plain, "json", inJSON)
	f.derive(plain, "json-html", func(text string) string {
		quoted, _ := json.Marshal(text)
		return unquoted(string(quoted))
	})
	f.derive(plain, "json-ascii", func(text string) string { return escapeUnicode(inJSON(text)) })
	f.derive(plain, "quoted", func(text string) string { return unquoted(strconv.Quote(text)) })
	f.derive(plain, "sh", domain.EscapeSingleQuotes)
	f.derive(plain, "sh-double", backslashed("\\\"$`"))
	f.derive(plain, "query", url.QueryEscape)
	f.derive(plain, "path", func(text string) string { return (&url.URL{Path: text}).EscapedPath() })
	escaped := f.forms[before:]
	f.derive(escaped, "json", inJSON)
	f.derive(escaped, "sh", domain.EscapeSingleQuotes)
}

// addEncoded adds the forms that other common programs produce.
func (f *formSet) addEncoded(plain []form) {
	before := len(f.forms)
	f.derive(plain, "bash", func(text string) string { // printf %q
		if strings.HasPrefix(text, "#") || strings.HasPrefix(text, "~") {
			return `\` + backslashed(bashSpecials)(text)
		}
		return backslashed(bashSpecials)(text)
	})
	f.derive(plain, "zsh", backslashed(" \"#$&'()*;<>?[\\]^`{|}~"))
	f.derive(plain, "shlex", func(text string) string { return strings.ReplaceAll(text, "'", `'"'"'`) })
	f.derive(plain, "repr", backslashed(`\'`))
	f.derive(plain, "sql", func(text string) string { return strings.ReplaceAll(text, "'", "''") })
	f.derive(plain, "csv", func(text string) string { return strings.ReplaceAll(text, `"`, `""`) })
	f.derive(plain, "json-slash", func(text string) string { return backslashed("/")(escapeUnicode(inJSON(text))) })
	f.derive(plain, "html", html.EscapeString)
	f.derive(plain, "html-named", func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(html.EscapeString(text), "&#34;", "&quot;"), "&#39;", "&#x27;")
	})
	f.derive(plain, "xml", func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(html.EscapeString(text), "&#34;", `"`), "&#39;", "'")
	})
	for _, encoding := range urlEncodings {
		f.derive(plain, encoding.name, percentEncoded(encoding.kept, "%%%02X"))
	}
	f.derive(plain, "url-lower", percentEncoded("-._~", "%%%02x"))
	f.derive(plain, "form", func(text string) string {
		return strings.ReplaceAll(percentEncoded("-._*", "%%%02X")(text), "%20", "+")
	})
	f.derive(f.forms[before:], "json", inJSON)
	for offset := range 3 {
		f.derive(plain, "base64-"+strconv.Itoa(offset), func(text string) string { return inBase64(text, offset) })
	}
}

const bashSpecials = " !\"$&'()*,;<>?[\\]^`{|}"

// urlEncodings differ in the punctuation that they leave as it is.
var urlEncodings = []struct{ name, kept string }{
	{"url", "-._~"},                 // curl, jq, and Python's quote with safe=""
	{"url-slash", "-._~/"},          // Python's quote
	{"url-component", "-._~!*'()"},  // encodeURIComponent
	{"uri", "-._~!*'();/?:@&=+$,#"}, // encodeURI
	{"url-segment", "-._~$&+=:@"},   // Go's PathEscape
	{"url-login", "-._~$&+,;="},     // Go's UserPassword
}

func percentEncoded(kept, format string) func(string) string {
	return func(text string) string {
		var encoded []byte
		for _, b := range []byte(text) {
			if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte(kept, b) >= 0 {
				encoded = append(encoded, b)
			} else {
				encoded = fmt.Appendf(encoded, format, b)
			}
		}
		return string(encoded)
	}
}

// byteEscaped returns text as it stands between single quotes, with each byte outside ASCII in this format.
func byteEscaped(format string) func(string) string {
	return func(text string) string {
		var escaped []byte
		for _, b := range []byte(backslashed(`\'`)(text)) {
			if b < utf8.RuneSelf {
				escaped = append(escaped, b)
			} else {
				escaped = fmt.Appendf(escaped, format, b)
			}
		}
		return string(escaped)
	}
}

func backslashed(specials string) func(string) string {
	return func(text string) string {
		var escaped []byte
		for _, b := range []byte(text) {
			if strings.IndexByte(specials, b) >= 0 {
				escaped = append(escaped, '\\')
			}
			escaped = append(escaped, b)
		}
		return string(escaped)
	}
}

// inBase64 returns the characters that text alone decides in the base64 of a longer text, in which it starts at
// this offset from a multiple of three bytes.
func inBase64(text string, offset int) string {
	if len(text) < minEncodedSecret {
		return ""
	}
	const bitsPerCharacter = 6
	encoded := base64.StdEncoding.EncodeToString(append(make([]byte, offset), text...))
	return encoded[(offset*8+bitsPerCharacter-1)/bitsPerCharacter : (offset+len(text))*8/bitsPerCharacter]
}

// itemsOf returns the parts of a secret that a loop or a template can take out of it.
func itemsOf(value string) (items []string) {
	if trimmed := strings.TrimSpace(value); strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{") {
		if document, err := domain.ParseJSON(value); err == nil {
			return leavesOf(document)
		}
	}
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if len(item) >= minSecretItem {
			items = append(items, item)
		}
	}
	return items
}

// leavesOf returns the items of lists, and those fields of objects that are more than a plain word or are named like a secret.
func leavesOf(value domain.Value) (leaves []string) {
	switch value := value.(type) {
	case nil, bool:
	case []domain.Value:
		for _, item := range value {
			leaves = append(leaves, leavesOf(item)...)
		}
	case map[string]domain.Value:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			for _, leaf := range leavesOf(value[key]) {
				if !credential.IsWord(leaf) || credential.LooksSecret(key, leaf) {
					leaves = append(leaves, leaf)
				}
			}
		}
	default:
		leaves = append(leaves, domain.Format(value))
	}
	return leaves
}

func inJSON(text string) string { return unquoted(unquoted(domain.Format([]domain.Value{text}))) }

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
