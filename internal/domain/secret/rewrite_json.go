package secret

import (
	"encoding/json"
	"slices"
	"strings"
)

// JSON rewrites the strings of a valid JSON document, and leaves every other byte as it is.
// The words that give ACP objects their shape stay too.
func (f Rewriter) JSON(document json.RawMessage) json.RawMessage {
	var rewritten []byte
	text, key, done := string(document), "", 0
	for start := 0; start < len(text); start++ {
		if text[start] != '"' {
			continue
		}
		end, escaped := start+1, false
		for ; end < len(text)-1 && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end, escaped = end+1, true
			}
		}
		literal := text[start:min(end+1, len(text))]
		if isKey(text[start+len(literal):]) {
			key = literal
		}
		if changed := f.literal(literal, key, escaped); changed != nil {
			rewritten = append(append(rewritten, text[done:start]...), changed...)
			done = start + len(literal)
		}
		start = end
	}
	if rewritten == nil {
		return document
	}
	return append(rewritten, text[done:]...)
}

// isKey reports whether the text that follows a string makes it a key.
func isKey(after string) bool {
	for i := range len(after) {
		if after[i] > ' ' {
			return after[i] == ':'
		}
	}
	return false
}

// literal returns the rewritten form of a JSON string, or nil if it does not change.
func (f Rewriter) literal(literal, key string, escaped bool) []byte {
	text := strings.TrimSuffix(literal[1:], `"`)
	if escaped {
		var decoded string
		if json.Unmarshal([]byte(literal), &decoded) != nil {
			return nil
		}
		text = decoded
	}
	changed := f(text)
	if changed == text || isProtocolWord(key, text) {
		return nil
	}
	encoded, _ := json.Marshal(changed)
	return encoded
}

// isProtocolWord reports whether text, which is the key or its value, belongs to ACP and not to the user.
func isProtocolWord(key, text string) bool {
	switch key {
	case `"sessionUpdate"`, `"method"`, `"jsonrpc"`, `"stopReason"`:
		return true
	case `"type"`, `"kind"`, `"status"`, `"` + text + `"`:
		return slices.Contains(strings.Fields(`id type kind status params result error code message update content text title
			sessionId toolCall toolCallId messageId options optionId name path oldText newText locations rawInput rawOutput
			diff terminal resource resource_link delete search execute pending in_progress completed failed cancelled parked`), text)
	}
	return false
}
