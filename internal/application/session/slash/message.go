// Package slash reads what people type in an editor's chat.
package slash

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"awf/internal/domain/run"
)

// Message is a prompt as one text, with each mention that the user typed replaced by its path.
type Message struct {
	Text string
	// Attached holds the paths of the mentions outside the user's sentence, such as those that an editor adds by itself.
	Attached []string
	// Context holds the content blocks that an agent may want beside the text.
	Context []json.RawMessage
	// mentions maps the offset in Text at which a path starts to its length.
	mentions map[int]int
	// unclosed holds the quote characters for which one pass over Text has found no closing quote.
	// It keeps a text with many open quotes from taking quadratic time.
	unclosed map[byte]bool
}

// Read joins a prompt's blocks. If some start with a command, the last of them counts, and all before it is only context.
// An earlier command is left out: an editor may send a message again that the user has stopped.
func Read(blocks []run.Block, isCommand func(name string) bool) Message {
	commands := commandBlocks(blocks, isCommand)
	start := 0
	if len(commands) > 0 {
		start = commands[len(commands)-1]
	}
	message := Message{mentions: map[int]int{}}
	var text strings.Builder
	afterText := false
	for i, block := range blocks {
		if block.Raw != nil {
			message.Context = append(message.Context, block.Raw)
		}
		_, isCommandBlock := slices.BinarySearch(commands, i)
		switch {
		case i < start && isCommandBlock:
		case i < start && block.Text != "":
			raw, _ := json.Marshal(map[string]string{"type": "text", "text": block.Text})
			message.Context = append(message.Context, raw)
		case block.Mention != "" && i >= start && isTyped(text.String(), blocks[i+1:]):
			message.mentions[text.Len()] = len(block.Mention)
			text.WriteString(block.Mention)
		case block.Mention != "":
			message.Attached = append(message.Attached, block.Mention)
		case block.Text != "" && afterText && !endsInSpace(text.String()) && !startsWithSpace(block.Text):
			text.WriteString("\n" + block.Text)
		default:
			text.WriteString(block.Text)
		}
		afterText = block.Raw == nil
	}
	message.Text = text.String()
	return message
}

// commandBlocks returns the indexes of the blocks that start with a command. After the first command, a misspelt name
// counts too. A block that continues a sentence after a mention does not.
func commandBlocks(blocks []run.Block, isCommand func(name string) bool) []int {
	var found []int
	for i, block := range blocks {
		name, _ := cutCommand(block.Text)
		switch {
		case name == "":
		case found != nil && blocks[i-1].Mention != "" && startsWithSpace(block.Text):
		case isCommand(name), found != nil && !strings.Contains(name, "/"):
			found = append(found, i)
		}
	}
	return found
}

// isTyped reports whether a mention is part of a sentence: a space or an equals sign sets it off from the text beside it.
func isTyped(before string, after []run.Block) bool {
	if before == "" {
		return len(after) > 0 && startsWithSpace(after[0].Text)
	}
	return endsInSpace(before) || strings.HasSuffix(before, "=")
}

func endsInSpace(text string) bool { return strings.TrimRightFunc(text, unicode.IsSpace) != text }

func startsWithSpace(text string) bool { return strings.TrimLeftFunc(text, unicode.IsSpace) != text }

// cutCommand returns the word after a leading slash, and the offset at which it ends.
func cutCommand(text string) (name string, end int) {
	rest, found := strings.CutPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), "/")
	if !found {
		return "", 0
	}
	start := len(text) - len(rest)
	end = wordEnd(text, start)
	return text[start:end], end
}

// Command returns the word after the message's leading slash, or "".
func (m Message) Command() string {
	if name, end := cutCommand(m.Text); m.mentions[end-len(name)-1] == 0 {
		return name
	}
	return ""
}

// Answer returns the message as the value of an input: its text without a leading "name=", or else the first attached path.
func (m Message) Answer(input string) string {
	text := strings.TrimSpace(m.Text)
	if words, err := m.words(0, func(key string) bool { return key == input }); err == nil && len(words) == 1 && words[0].key == input {
		return words[0].value
	}
	if text == "" && len(m.Attached) > 0 {
		return m.Attached[0]
	}
	return text
}
