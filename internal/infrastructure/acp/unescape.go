package acp

import "strings"

// readable returns awf's own Markdown as the client should get it.
func (c *clientProfile) readable(text string) string {
	if !c.showsMarkdownSource || !strings.Contains(text, `\`) {
		return text
	}
	var result strings.Builder
	var blocks prose
	for line := range strings.Lines(text) {
		inCodeBlock := blocks.fence != ""
		blocks.scan(line)
		if inCodeBlock {
			result.WriteString(line)
		} else {
			result.WriteString(unescapeLine(line))
		}
	}
	return result.String()
}

// unescapeLine drops the backslash escapes outside code spans. One that keeps the line from starting a heading,
// a code block or an HTML block stays, as such a block would change how the rest of the chat is read.
func unescapeLine(line string) string {
	var result strings.Builder
	for rest := line; rest != ""; {
		length := 1
		switch {
		case rest[0] == '`':
			length = codeSpanLength(rest)
		case rest[0] == '\\' && len(rest) > 1 && len(rest) == len(line) && strings.ContainsRune("#`~<", rune(rest[1])):
			length = 2
		case rest[0] == '\\' && len(rest) > 1:
			rest = rest[1:]
		}
		result.WriteString(rest[:length])
		rest = rest[length:]
	}
	return result.String()
}

// codeSpanLength measures the code span that starts text. awf's spans hold only shorter runs of backticks than their own.
func codeSpanLength(text string) int {
	ticks := len(text) - len(strings.TrimLeft(text, "`"))
	inside := strings.Index(text[ticks:], text[:ticks])
	if inside < 0 {
		return ticks
	}
	return 2*ticks + inside
}
