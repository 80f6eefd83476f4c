package workflowfile

import (
	"crypto/sha256"
	"fmt"
	"io"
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
	// given holds the names that steps have got from their text.
	given map[string]bool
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

// fromText names a step that has no id. short is its first words, and name adds a digest of all that is written in the step,
// so that only steps with the very same text are told apart by their order.
func (names *stepNames) fromText(kind string, step *yaml.Node) (name, short string) {
	var text string
	if work := lookup(step, kind); work != nil {
		text = work.Value
	}
	short = slug(text)
	if short == "" || kind == "fail" {
		short = strings.Replace(kind, "steps", "group", 1)
	}
	base := short
	// A command such as "make test" needs no digest, as its name holds all its words. A single word could be another step's id.
	nameIsWholeText := kind == "run" && len(step.Content) == 2 && strings.Contains(text, " ") && strings.ReplaceAll(short, "-", " ") == text
	if !nameIsWholeText {
		digest := sha256.New()
		writeValues(digest, step)
		base = fmt.Sprintf("%s-%x", short, digest.Sum(nil)[:2])
	}
	for {
		names.uses[base]++
		name = base
		if names.uses[base] > 1 {
			name = fmt.Sprintf("%s-%d", base, names.uses[base])
		}
		if names.ids[name] == nil && !names.given[name] {
			names.given[name] = true
			return name, short
		}
	}
}

// writeValues writes the keys and values of a node, but not its comments, quotes or layout.
func writeValues(to io.Writer, n *yaml.Node) {
	fmt.Fprintf(to, "%d %d %s", len(n.Content), len(n.Value), n.Value)
	for _, child := range n.Content {
		writeValues(to, child)
	}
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
