package bridge

import (
	"encoding/json"

	"awf/internal/infrastructure/acp/jsonrpc"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The bridge forwards frames with all their unknown members, so it reads and changes single members in place.

func get(frame []byte, path string) gjson.Result { return gjson.GetBytes(frame, path) }

// set returns a copy of a frame with a string at path.
func set(frame []byte, path, text string) []byte { return setRaw(frame, path, jsonrpc.Marshal(text)) }

// setRaw returns a copy of a frame with a JSON value at path. If the frame has no such place, it is returned unchanged.
func setRaw(frame []byte, path string, value json.RawMessage) []byte {
	if changed, err := sjson.SetRawBytes(frame, path, value); err == nil {
		return changed
	}
	return frame
}

func withID(frame []byte, id json.RawMessage) []byte { return setRaw(frame, "id", id) }

// errorOf returns the error in a response, or nil.
func errorOf(response []byte) *jsonrpc.Error { return jsonrpc.ParseLenient(response).Error }

// sessionFrame makes a notification about a session. Given to bridge.call, it becomes a request.
func sessionFrame(method, sessionID string) []byte {
	return jsonrpc.Notification(method, map[string]string{"sessionId": sessionID})
}

// cancelParams are the params of $/cancel_request.
type cancelParams struct {
	RequestID json.RawMessage `json:"requestId"`
}

// cancelledID returns the id of the request that a $/cancel_request takes back.
func cancelledID(notification jsonrpc.Message) json.RawMessage {
	var params cancelParams
	_ = json.Unmarshal(notification.Params, &params) // Malformed params match no request.
	return params.RequestID
}
