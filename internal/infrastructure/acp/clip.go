package acp

import (
	"fmt"
	"strings"
)

// clip is the start and the end of a step's output.
type clip struct {
	head, tail string
	skipped    int64
	// cut is set once something is left out.
	cut bool
}

func (c *clip) add(text string, skipped int64) {
	if skipped > 0 {
		c.skipped, c.tail = c.skipped+skipped+int64(len(c.tail)), ""
	}
	if c.skipped == 0 {
		room := min(len(text), clipHead-len(c.head))
		c.head, text = c.head+text[:room], text[room:]
	}
	c.tail += text
	if surplus := len(c.tail) - clipTail; surplus > 0 {
		c.skipped, c.tail = c.skipped+int64(surplus), c.tail[surplus:]
	}
	c.cut = c.skipped > 0
}

// String cuts between lines where it can.
func (c *clip) String() string {
	if c.skipped == 0 {
		return c.head + c.tail
	}
	head, tail := c.head, c.tail
	if end := strings.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end]
	}
	if _, rest, _ := strings.Cut(tail, "\n"); rest != "" {
		tail = rest
	}
	return strings.ToValidUTF8(head+renderGap(c.skipped+int64(len(c.head)+len(c.tail)-len(head)-len(tail)))+tail, "")
}

func renderGap(skipped int64) string {
	if skipped == 0 {
		return ""
	}
	return fmt.Sprintf("\n[… %d bytes left out …]\n", skipped)
}
