package proxy

import (
	"encoding/json"
	"errors"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// Message is a frame on its way. Frame is valid while an interceptor runs.
type Message struct {
	FromAgent bool
	// Frame has no newline. It is nil when the sender has ended.
	Frame []byte
	jsonrpc.Message
	// Bad is set if Frame is not a JSON-RPC message.
	Bad *jsonrpc.BadFrame
}

// NewMessage parses a frame.
func NewMessage(fromAgent bool, frame []byte) Message {
	parsed, err := jsonrpc.Parse(frame)
	m := Message{FromAgent: fromAgent, Frame: frame, Message: parsed}
	if bad, isBad := errors.AsType[*jsonrpc.BadFrame](err); isBad {
		m.Bad = bad
		m.ID, m.Method = bad.ID, bad.Method
	}
	return m
}

// answer responds to a request in the receiver's name, with a result or a failure.
func (m Message) answer(result json.RawMessage, failure *jsonrpc.Error) []Message {
	response := jsonrpc.Message{ID: m.ID, Result: result, Error: failure}
	return []Message{NewMessage(!m.FromAgent, response.Frame())}
}

// drop removes a message so that nobody waits for it: a request is answered with an error, and a response becomes one.
func (m Message) drop(code int, reason string) []Message {
	if m.ID == nil {
		return nil
	}
	responderIsAgent := !m.FromAgent
	if m.IsResponse() {
		responderIsAgent = m.FromAgent
	}
	return []Message{NewMessage(responderIsAgent, jsonrpc.ErrorResponse(m.ID, code, reason))}
}
