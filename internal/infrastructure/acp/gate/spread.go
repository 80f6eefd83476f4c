package gate

import "bytes"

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
	if s.depth > 0 && len(s.text) < MaxFrame {
		return nil
	}
	object := s.text
	*s = spreadObject{}
	return object
}

// routeSpread handles an object that an agent has printed on several lines. That may be its log of a frame,
// so only an answer, which does no harm twice, is read. Another frame of a turn fails the turn.
func (g *Gate) routeSpread(object []byte) error {
	header, err := ParseHeader(object)
	if err == nil && isAgentAnswer(header) {
		return g.dispatch(header, object)
	}
	bad := badFrame(CodeParse, "is spread over several lines", object, len(object))
	bad.Spread, bad.Garbled = true, err == nil && mattersToTurn(object)
	return bad
}
