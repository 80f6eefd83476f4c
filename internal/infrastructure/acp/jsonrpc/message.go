// Package jsonrpc holds what every part of awf needs to handle newline-delimited JSON-RPC 2.0: the message type and
// its parser, builders of frames, the table of pending requests and the frame queue. It knows nothing of the ACP SDK.
//
// A frame is the JSON of one message, without a newline. A line is a frame with its newline.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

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

// CancelRequest is the method of the notification that takes a request back.
const CancelRequest = "$/cancel_request"

const version = "2.0"

// Message is the envelope of a frame, with its payload left raw. An absent or null ID is nil.
type Message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Error is the error member of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// IsRequest reports whether the message wants a response.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsNotification reports whether the message has a method and wants no response.
func (m Message) IsNotification() bool { return m.Method != "" && m.ID == nil }

// IsResponse reports whether the message is a result or an error.
func (m Message) IsResponse() bool { return m.Method == "" }

// Parse reads a frame as the ACP SDK would. Its error is a *BadFrame. The message shares no memory with the frame.
func Parse(frame []byte) (Message, error) {
	var m Message
	err := json.Unmarshal(frame, &m)
	if string(m.ID) == "null" {
		m.ID = nil
	}
	code, reason := CodeInvalidRequest, ""
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax):
		code, reason = CodeParse, "is not JSON"
	case bytes.HasPrefix(frame, []byte("[")):
		reason = "is a batch, which ACP does not use"
	case err != nil, m.JSONRPC != version, m.Method == "" && m.Result == nil && m.Error == nil:
		reason = "is not a JSON-RPC 2.0 message"
	case m.ID != nil && !isValidID(m.ID):
		reason = "has an id that is neither a string nor a number"
	default:
		return m, nil
	}
	return Message{}, NewBadFrame(code, reason, frame)
}

// ParseLenient is Parse for code that must route a frame even if it is bad, because the receiver is the one to judge it.
// Of a bad frame it returns the members that can still be read.
func ParseLenient(frame []byte) Message {
	m, err := Parse(frame)
	if err == nil {
		return m
	}
	members := gjson.ParseBytes(frame)
	m.Method = members.Get("method").Str
	m.Params = json.RawMessage(members.Get("params").Raw)
	m.Result = json.RawMessage(members.Get("result").Raw)
	if id := []byte(members.Get("id").Raw); isValidID(id) {
		m.ID = id
	}
	if failure := members.Get("error"); failure.Type != gjson.Null {
		m.Error = &Error{Code: int(failure.Get("code").Int()), Message: failure.Get("message").Str}
	}
	return m
}

func isValidID(id []byte) bool {
	return json.Valid(id) && (id[0] == '"' || id[0] == '-' || id[0] >= '0' && id[0] <= '9')
}
