package jsonrpc

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Frame encodes the message. Its raw members must be valid JSON.
func (m Message) Frame() []byte {
	m.JSONRPC = version
	return Marshal(m)
}

// Request returns the frame of a request.
func Request[P any](id json.RawMessage, method string, params P) []byte {
	return Message{ID: id, Method: method, Params: Marshal(params)}.Frame()
}

// Notification returns the frame of a notification.
func Notification[P any](method string, params P) []byte { return Request(nil, method, params) }

// Response returns the frame of a successful response.
func Response[R any](id json.RawMessage, result R) []byte {
	return Message{ID: id, Result: Marshal(result)}.Frame()
}

// ErrorResponse returns the frame of a failed response. A nil id is written as null.
func ErrorResponse(id json.RawMessage, code int, message string) []byte {
	if id == nil {
		id = json.RawMessage("null")
	}
	return Message{ID: id, Error: &Error{Code: code, Message: message}}.Frame()
}

// Marshal encodes a value whose type always has a JSON form. It leaves <, > and & as they are.
func Marshal[V any](value V) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Line returns a copy of a frame, with its newline.
func Line(frame []byte) []byte { return append(slices.Clip(frame), '\n') }
