package gate

import (
	"bytes"
	"encoding/json"
	"regexp"
	"sync"

	"awf/internal/infrastructure/acp/jsonrpc"

	"github.com/tidwall/gjson"
)

// maxFrameStarts bounds how many places of one line are tried as the start of a frame.
const maxFrameStarts = 32

// terminalNoise matches bytes that leave the cursor at the start of an empty line: text that a carriage return
// takes back, escape sequences, control characters and a byte order mark.
var terminalNoise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?s:.*\r)?(?:\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]|[\x00-\x20\x{feff}])*$`)
})

// routeAmidNoise passes on the frames of an agent's line that holds other bytes too, as when a progress bar shares its output.
// A frame that follows plain text may be the agent's log of a frame, so only a response is read there:
// reading one twice does no harm.
// It returns bad, marked as Garbled if a frame that matters stays unread, unless the line held only frames and noise.
func (g *Gate) routeAmidNoise(line []byte, bad *jsonrpc.BadFrame) error {
	read := false
	for {
		start, end, message := findFrame(line)
		if end == 0 {
			break
		}
		if !terminalNoise().Match(line[:start]) && !isAgentAnswer(message) {
			bad.Garbled = mattersToTurn(line[start:])
			bad.Noise = bytes.Clone(line[:start])
			return bad
		}
		if err := g.dispatch(message, line[start:end]); err != nil {
			return err
		}
		line, read = line[end:], true
	}
	bad.Garbled = bytes.HasPrefix(line, []byte(`{"jsonrpc"`)) || bytes.Contains(line, []byte(`"jsonrpc"`)) && mattersToTurn(line)
	if read && !bad.Garbled {
		return nil
	}
	return bad
}

// findFrame returns the first whole frame in a line. Without one, end is 0.
func findFrame(line []byte) (start, end int, message jsonrpc.Message) {
	for range maxFrameStarts {
		offset := bytes.Index(line[start:], []byte(`{"`))
		if offset < 0 {
			break
		}
		start += offset
		var value json.RawMessage
		if json.NewDecoder(bytes.NewReader(line[start:])).Decode(&value) != nil {
			start++
			continue
		}
		if message, err := jsonrpc.Parse(value); err == nil {
			return start, start + len(value), message
		}
		start += len(value)
	}
	return 0, 0, jsonrpc.Message{}
}

// isAgentAnswer tells an agent's answer from a client's answer that the agent has only logged.
func isAgentAnswer(message jsonrpc.Message) bool {
	if message.Error != nil {
		return message.Error.Code != jsonrpc.CodeNoMethod
	}
	return message.IsResponse() && !gjson.GetBytes(message.Result, "outcome").Exists()
}

// mattersToTurn reports whether text has the words of an update, a permission request or the end of a turn.
func mattersToTurn(text []byte) bool {
	for _, word := range []string{`"session/update"`, `"session/request_permission"`, `"stopReason"`} {
		if bytes.Contains(text, []byte(word)) {
			return true
		}
	}
	return false
}
