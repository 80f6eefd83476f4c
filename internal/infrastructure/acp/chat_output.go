package acp

import (
	"strings"

	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

// This file streams a step's output into the chat, for clients that do not show the content of tool calls.

// printInChat sends the lines that text completes. The rest waits, because an escape sequence or a run of backticks
// may continue in the next chunk.
func (p *projection) printInChat(c *card, text string) {
	end := strings.LastIndexAny(text, "\r\n") + 1
	if end == 0 {
		c.partialLine.WriteString(text)
		return
	}
	lines := c.partialLine.String() + text[:end]
	c.partialLine.Reset()
	c.partialLine.WriteString(text[end:])
	p.sendLines(c, lines)
}

// sendLines adds lines to the step's code block. It opens one if none is open, or if the lines would close it.
func (p *projection) sendLines(c *card, lines string) {
	lines = strings.TrimSuffix(display.Plain(lines), "\n")
	fence := markdown.FenceFor(lines)
	if p.prose.speaker != c || len(p.prose.fence) < len(fence) {
		if strings.TrimSpace(lines) == "" {
			return
		}
		p.say("**" + markdown.Text(c.name()) + "**")
		p.emit(agentText(fence))
		p.prose = prose{speaker: c, fence: fence}
	}
	p.emit(agentText("\n" + lines))
}

// endInChat sends the rest of a step's output, with the remarks that end its card, and closes its code block.
func (p *projection) endInChat(c *card, remarks []string) {
	if c.partialLine.Len() > 0 {
		p.sendLines(c, c.partialLine.String())
	}
	if p.prose.speaker == c {
		p.switchSpeaker(nil)
	}
	p.say(renderRemarks(remarks))
}
