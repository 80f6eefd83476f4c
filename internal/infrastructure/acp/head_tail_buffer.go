package acp

import (
	"fmt"
	"strings"
)

// headTailBuffer keeps the start and the end of a step's output, and counts the bytes between them.
type headTailBuffer struct {
	head, tail string
	skipped    int64
	// cut is set once something is left out.
	cut bool
}

func (b *headTailBuffer) add(text string, skipped int64) {
	if skipped > 0 {
		b.skipped += skipped + int64(len(b.tail))
		b.tail = ""
	}
	if b.skipped == 0 {
		room := min(len(text), clipHead-len(b.head))
		b.head += text[:room]
		text = text[room:]
	}
	b.tail += text
	if surplus := len(b.tail) - clipTail; surplus > 0 {
		b.skipped += int64(surplus)
		b.tail = b.tail[surplus:]
	}
	b.cut = b.skipped > 0
}

// String returns the text with a mark for the gap, which it moves to line breaks where it can.
func (b *headTailBuffer) String() string {
	if b.skipped == 0 {
		return b.head + b.tail
	}
	head, tail := b.head, b.tail
	if end := strings.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end]
	}
	if _, rest, _ := strings.Cut(tail, "\n"); rest != "" {
		tail = rest
	}
	trimmed := len(b.head) + len(b.tail) - len(head) - len(tail)
	return strings.ToValidUTF8(head+renderGap(b.skipped+int64(trimmed))+tail, "")
}

func renderGap(skipped int64) string {
	if skipped == 0 {
		return ""
	}
	return fmt.Sprintf("\n[… %d bytes left out …]\n", skipped)
}
