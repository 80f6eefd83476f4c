package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// MaxFrame is the longest frame that the SDK reads, in bytes, with its newline.
const MaxFrame = 10 << 20

// Error codes of JSON-RPC and ACP. Editors take -32000 for a request to sign in, so awf never answers with it.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeNoMethod       = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
	CodeNotFound       = -32002
	CodeCancelled      = -32800
)

const (
	readBuffer = 16 << 10
	headLength = 1 << 10
)

// BadFrame is a line that cannot be passed on. Its message holds nothing of the line.
type BadFrame struct {
	Code      int
	Reason    string
	Size      int
	Oversized bool
	// Garbled is set if an agent's line holds a frame of a turn that other bytes made unreadable. Noise is the text before it, if any.
	Garbled bool
	Noise   []byte
	// Spread is set if the frame came on several lines, which Head has joined.
	Spread bool
	// Head is the start of the line. It may hold secrets.
	Head []byte
	// ID and Method are what Head shows of them.
	ID     json.RawMessage
	Method string
}

func (b *BadFrame) Error() string { return fmt.Sprintf("a frame of %d bytes %s", b.Size, b.Reason) }

func badFrame(code int, reason string, line []byte, size int) *BadFrame {
	bad := &BadFrame{Code: code, Reason: reason, Size: size, Head: bytes.Clone(line[:min(len(line), headLength)])}
	if code == CodeParse || !bytes.HasPrefix(bytes.TrimSpace(bad.Head), []byte("{")) {
		return bad
	}
	// An id that touches the end of Head may have been cut.
	if id := gjson.GetBytes(bad.Head, "id"); validID([]byte(id.Raw)) && id.Index+len(id.Raw) < len(bad.Head) {
		bad.ID = json.RawMessage(id.Raw)
	}
	bad.Method = gjson.GetBytes(bad.Head, "method").String()
	return bad
}

func validID(id []byte) bool {
	return json.Valid(id) && (id[0] == '"' || id[0] == '-' || id[0] >= '0' && id[0] <= '9')
}

// Error is the error member of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Header is a frame with its payload left raw. An absent or null ID is nil.
type Header struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// IsRequest reports whether the frame wants a response.
func (h *Header) IsRequest() bool { return h.Method != "" && h.ID != nil }

// IsNotification reports whether the frame has a method and wants no response.
func (h *Header) IsNotification() bool { return h.Method != "" && h.ID == nil }

// IsResponse reports whether the frame is a result or an error.
func (h *Header) IsResponse() bool { return h.Method == "" }

// ParseHeader reads a frame as the SDK would. Its error is a *BadFrame. An update's Params share memory with frame.
func ParseHeader(frame []byte) (Header, error) {
	// Nearly all frames are updates that start alike, and checking one takes a third of the time of decoding it.
	params, isUpdate := bytes.CutPrefix(frame, []byte(`{"jsonrpc":"2.0","method":"session/update","params":`))
	if params, closed := bytes.CutSuffix(params, []byte("}")); isUpdate && closed && isJSON(params) {
		return Header{JSONRPC: "2.0", Method: "session/update", Params: bytes.TrimSpace(params)}, nil
	}
	var h Header
	err := json.Unmarshal(frame, &h)
	if string(h.ID) == "null" {
		h.ID = nil
	}
	code, reason := CodeInvalidRequest, ""
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax):
		code, reason = CodeParse, "is not JSON"
	case bytes.HasPrefix(frame, []byte("[")):
		reason = "is a batch, which ACP does not use"
	case err != nil, h.JSONRPC != "2.0", h.Method == "" && h.Result == nil && h.Error == nil:
		reason = "is not a JSON-RPC 2.0 message"
	case h.ID != nil && !validID(h.ID):
		reason = "has an id that is neither a string nor a number"
	default:
		return h, nil
	}
	return Header{}, badFrame(code, reason, frame, len(frame))
}

// isJSON uses the quicker check, which has no limit on depth, only where the length is such a limit.
func isJSON(text []byte) bool {
	if len(text) < readBuffer {
		return gjson.ValidBytes(text)
	}
	return json.Valid(text)
}

// ErrorFrame is an error response, with its newline. A nil id is written as null.
func ErrorFrame(id json.RawMessage, code int, message string) []byte {
	if id == nil {
		id = json.RawMessage("null")
	}
	return encode(Header{JSONRPC: "2.0", ID: id, Error: &Error{Code: code, Message: message}})
}

// encode cannot fail on a header whose raw parts are valid JSON.
func encode(h Header) []byte {
	var frame bytes.Buffer
	encoder := json.NewEncoder(&frame)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(h)
	return frame.Bytes()
}
