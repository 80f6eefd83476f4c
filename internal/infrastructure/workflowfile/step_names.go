package workflowfile

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	maxNameWords = 3
	// A plain word has at most maxWordParts parts, such as the two of "type-check", of at most maxPartLetters letters each.
	maxWordParts   = 3
	maxPartLetters = 14
)

var (
	validID  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]*$`) })
	notProse = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{\{.*?\}\}|(?m)^\s*#!.*$`) })
)

// stepNames gives each step of a file a name of its own.
type stepNames struct {
	// ids holds where each id is first written. No other step may get such a name.
	ids map[string]*yaml.Node
	// uses counts the steps that have asked for each name.
	uses map[string]int
}

// reserve notes the ids in a list of steps, at any depth.
func (names *stepNames) reserve(list *yaml.Node) {
	if list == nil {
		return
	}
	for _, step := range list.Content {
		if id := lookup(step, "id"); id != nil && names.ids[id.Value] == nil {
			names.ids[id.Value] = id
		}
		names.reserve(lookup(step, "steps"))
		names.reserve(lookup(step, "parallel"))
	}
}

// fromText names a step by its first words. If that name is taken it adds a digest of the whole text,
// so that only steps with the very same text are told apart by their order.
func (names *stepNames) fromText(kind, text string) string {
	name := slug(text)
	if name == "" || kind == "steps" || kind == "parallel" || kind == "fail" {
		name = strings.Replace(kind, "steps", "group", 1)
	}
	if names.take(name) {
		return name
	}
	sum := sha256.Sum256([]byte(text))
	name = fmt.Sprintf("%s-%x", name, sum[:2])
	for numbered := name; ; numbered = fmt.Sprintf("%s-%d", name, names.uses[name]) {
		if names.take(numbered) {
			return numbered
		}
		if numbered != name {
			names.uses[name]++
		}
	}
}

// take reports whether a name was free.
func (names *stepNames) take(name string) bool {
	names.uses[name]++
	return names.uses[name] == 1 && names.ids[name] == nil
}

// slug joins the first plain words of a command, a prompt or a file's path, from the first line that has any.
func slug(text string) string {
	for line := range strings.Lines(notProse().ReplaceAllString(text, " ")) {
		if words := firstWords(line); len(words) > 0 {
			return strings.Join(words, "-")
		}
	}
	return ""
}

func firstWords(line string) (words []string) {
	for field := range strings.FieldsSeq(line) {
		word := strings.Trim(field, `"'.,:;!?()`+"`")
		if strings.Contains(word, "/") && !strings.ContainsAny(word, ":=@") {
			word = strings.TrimSuffix(path.Base(word), path.Ext(word))
		}
		if isPlainWord(word) {
			words = append(words, strings.ToLower(strings.ReplaceAll(word, ".", "-")))
		}
		if len(words) == maxNameWords {
			break
		}
	}
	return words
}

// isPlainWord leaves out flags, assignments and what may be a key or a token, because names are never masked.
// A plain word may end in one digit. A regular expression for it would add a millisecond to each start.
func isPlainWord(word string) bool {
	if last := len(word) - 1; last >= 0 && '0' <= word[last] && word[last] <= '9' {
		word = word[:last]
	}
	parts := strings.Split(strings.ReplaceAll(strings.ReplaceAll(word, "_", "-"), ".", "-"), "-")
	for _, part := range parts {
		if part == "" || utf8.RuneCountInString(part) > maxPartLetters || strings.TrimFunc(part, unicode.IsLetter) != "" {
			return false
		}
	}
	return len(parts) <= maxWordParts
}

// textOfStep returns the text that a step's work is written as. For a group, it is that of its first step.
func textOfStep(step *yaml.Node) string {
	for _, kind := range stepKinds() {
		work := lookup(step, kind.key)
		if work != nil && work.Kind == yaml.SequenceNode && len(work.Content) > 0 {
			return textOfStep(work.Content[0])
		} else if work != nil {
			return work.Value
		}
	}
	return step.Value
}
