package jsonrpc

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
)

const headLength = 1 << 10

// BadFrame is a line that cannot be passed on. Its error text holds nothing of the line.
type BadFrame struct {
	Code      int
	Reason    string
	Size      int
	Oversized bool
	// Garbled is set if an agent's line holds a frame of a turn that other bytes made unreadable.
	Garbled bool
	// Noise is the text before a garbled frame, if there is any.
	Noise []byte
	// Spread is set if the frame came on several lines, which Head has joined.
	Spread bool
	// Head is the start of the line. It may hold secrets.
	Head []byte
	// ID and Method are set if Head shows them.
	ID     json.RawMessage
	Method string
}

// NewBadFrame describes a line. The reason completes the sentence "a frame of 12 bytes ...".
func NewBadFrame(code int, reason string, line []byte) *BadFrame {
	head := bytes.Clone(line[:min(len(line), headLength)])
	bad := &BadFrame{Code: code, Reason: reason, Size: len(line), Head: head}
	if code == CodeParse || !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		return bad
	}
	// An id that touches the end of the head may have been cut.
	if id := gjson.GetBytes(head, "id"); isValidID([]byte(id.Raw)) && id.Index+len(id.Raw) < len(head) {
		bad.ID = json.RawMessage(id.Raw)
	}
	bad.Method = gjson.GetBytes(head, "method").String()
	return bad
}

func (b *BadFrame) Error() string { return fmt.Sprintf("a frame of %d bytes %s", b.Size, b.Reason) }

// LooksLikeResponse reports whether the start of the line shows a result or an error.
func (b *BadFrame) LooksLikeResponse() bool {
	return gjson.GetBytes(b.Head, "result").Exists() || gjson.GetBytes(b.Head, "error").Exists()
}
