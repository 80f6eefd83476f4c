package bridge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"awf/internal/infrastructure/acp/gate"
)

func get(frame []byte, path string) gjson.Result { return gjson.GetBytes(frame, path) }

// set and setRaw return a changed copy. They fail only on a bad path, and leave the frame as it was then.
func set(frame []byte, path, text string) []byte {
	encoded, _ := json.Marshal(text)
	return setRaw(frame, path, string(encoded))
}

func setRaw(frame []byte, path, value string) []byte {
	if changed, err := sjson.SetRawBytes(frame, path, []byte(value)); err == nil {
		return changed
	}
	return frame
}

// message makes a notification, or a request for call, with one parameter.
func message(method, name, value string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{%q:%s}}`, method, name, value)
}

func errorFrame(id string, code int, text string) []byte {
	return bytes.TrimSpace(gate.ErrorFrame(json.RawMessage(cmp.Or(id, "null")), code, text))
}
