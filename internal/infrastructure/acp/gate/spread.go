package gate

import (
	"bytes"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// spreadObject collects the lines of a pretty-printed JSON object.
type spreadObject struct {
	text  []byte
	depth int
}

// add takes a trimmed line that is no frame. It returns the object that the line closes, or nil.
func (s *spreadObject) add(line []byte) []byte {
	if s.depth == 0 && string(line) != "{" {
		return nil
	}
	s.text = append(s.text, line...)
	if bytes.HasPrefix(line, []byte("}")) {
		s.depth--
	}
	if bytes.HasSuffix(line, []byte("{")) {
		s.depth++
	}
	if s.depth > 0 && len(s.text) < jsonrpc.MaxFrame {
		return nil
	}
	object := s.text
	*s = spreadObject{}
	return object
}

// routeSpread handles an object that an agent has printed on several lines. That may be its log of a frame,
// so only a response is read, as reading one twice does no harm. Any other frame of a turn is marked as Garbled.
func (g *Gate) routeSpread(object []byte) error {
	message, err := jsonrpc.Parse(object)
	if err == nil && isAgentAnswer(message) {
		return g.dispatch(message, object)
	}
	bad := jsonrpc.NewBadFrame(jsonrpc.CodeParse, "is spread over several lines", object)
	bad.Spread = true
	bad.Garbled = err == nil && mattersToTurn(object)
	return bad
}
