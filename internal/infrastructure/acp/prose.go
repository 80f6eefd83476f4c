package acp

import "strings"

// maxFenceLine is how much of a line is kept to tell whether it is a code fence.
const maxFenceLine = 512

// prose follows the text that an agent streams into the chat. Editors join chunks with nothing between them,
// so what comes next must first end its paragraph, and any code block that it left open.
type prose struct {
	// speaker is the step whose paragraph is open, or nil.
	speaker *card
	line    []byte
	// fence is the open code block's fence, with its indentation.
	fence string
}

func (s *prose) scan(text string) {
	for line := range strings.Lines(text) {
		s.line = append(s.line, line[:min(len(line), maxFenceLine-len(s.line))]...)
		if strings.HasSuffix(line, "\n") {
			s.endLine()
		}
	}
}

func (s *prose) endLine() {
	line := strings.TrimRight(string(s.line), " \t\r\n")
	s.line = s.line[:0]
	body := strings.TrimLeft(line, " \t")
	if !strings.HasPrefix(body, "```") && !strings.HasPrefix(body, "~~~") {
		return
	}
	info := strings.TrimLeft(body, body[:1])
	open := strings.TrimLeft(s.fence, " \t")
	switch {
	case s.fence == "" && (body[0] == '~' || !strings.Contains(info, "`")):
		s.fence = line[:len(line)-len(info)]
	case s.fence != "" && info == "" && strings.HasPrefix(body, open) && len(line)-len(body) < len(s.fence)-len(open)+4:
		s.fence = ""
	}
}

// closing returns the text that ends the open code block, if there is one.
func (s *prose) closing() string {
	s.endLine()
	fence := s.fence
	s.fence = ""
	if fence == "" {
		return ""
	}
	return "\n" + fence
}

// closeFence ends the open code block. Call it before anything that starts a new block in the editor,
// because a closing fence in the new block would open a code block there.
func (p *projection) closeFence() {
	if closing := p.prose.closing(); closing != "" {
		p.emit(agentText(closing + "\n"))
	}
}

// switchSpeaker ends the open paragraph if it belongs to another step than the one that writes next.
func (p *projection) switchSpeaker(to *card) {
	if p.prose.speaker != nil && p.prose.speaker != to {
		p.emit(agentText(p.prose.closing() + "\n\n"))
	}
	p.prose.speaker = to
}

// say adds a paragraph of awf's own.
func (p *projection) say(markdown string) { p.sayVerbatim(p.client().readable(markdown)) }

// sayVerbatim adds a paragraph as it is.
func (p *projection) sayVerbatim(markdown string) {
	if markdown == "" {
		return
	}
	if p.prose.speaker != nil {
		markdown = p.prose.closing() + "\n\n" + markdown
		p.prose.speaker = nil
	}
	p.emit(agentText(markdown + "\n\n"))
}
