package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

func quote(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func event(w io.Writer, kind, members string) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, members)
}

// anthropic writes an answer of Anthropic's messages API.
func anthropic(w io.Writer, a answer) {
	event(w, "message_start", `,"message":{"id":"msg_`+a.id+`","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":100,"output_tokens":1}}`)
	index := `,"index":0`
	if a.text != "" {
		event(w, "content_block_start", index+`,"content_block":{"type":"text","text":""}`)
		event(w, "content_block_delta", index+`,"delta":{"type":"text_delta","text":`+quote(a.text)+`}`)
		if a.ending == connectionLost {
			return
		}
		event(w, "content_block_stop", index)
		index = `,"index":1`
	}
	reason := map[ending]string{finished: "end_turn", blocked: "refusal", outOfTokens: "max_tokens"}[a.ending]
	if a.call != nil {
		event(w, "content_block_start", index+fmt.Sprintf(`,"content_block":{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, a.id, a.call.name))
		event(w, "content_block_delta", index+`,"delta":{"type":"input_json_delta","partial_json":`+quote(a.call.input)+`}`)
		event(w, "content_block_stop", index)
		reason = "tool_use"
	}
	event(w, "message_delta", `,"delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":7}`)
	event(w, "message_stop", "")
}

// responses writes an answer of OpenAI's responses API.
func responses(w io.Writer, a answer) {
	response := `,"response":{"id":"resp_` + a.id + `"`
	event(w, "response.created", response+`}`)
	message := func(phase, text string) {
		id := quote(phase + a.id)
		item := `,"output_index":0,"item":{"id":` + id + `,"type":"message","role":"assistant","phase":"` + phase + `","content":[`
		event(w, "response.output_item.added", item+`]}`)
		event(w, "response.output_text.delta", `,"item_id":`+id+`,"output_index":0,"content_index":0,"delta":`+quote(text))
		if a.ending != connectionLost {
			event(w, "response.output_item.done", item+`{"type":"output_text","text":`+quote(text)+`}]}`)
		}
	}
	if a.commentary != "" {
		message("commentary", a.commentary)
	}
	if a.text != "" {
		message("final_answer", a.text)
	}
	if a.call != nil {
		input := `"type":"function_call","arguments":`
		if !json.Valid([]byte(a.call.input)) {
			input = `"type":"custom_tool_call","input":`
		}
		event(w, "response.output_item.done", fmt.Sprintf(`,"output_index":0,"item":{"id":"item_%s","call_id":"call_%[1]s","name":%q,%s}`,
			a.id, a.call.name, input+quote(a.call.input)))
	}
	response += `,"usage":{"input_tokens":100,"output_tokens":7,"total_tokens":107}`
	switch a.ending {
	case finished:
		event(w, "response.completed", response+`}`)
	case blocked:
		event(w, "response.incomplete", response+`,"status":"incomplete","incomplete_details":{"reason":"content_filter"}}`)
	case outOfTokens:
		event(w, "response.incomplete", response+`,"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}`)
	case connectionLost:
	}
}

// completions writes an answer of OpenAI's chat completions API.
func completions(w io.Writer, a answer) {
	delta := func(members string) {
		fmt.Fprintf(w, "data: {\"id\":%q,\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",%s}}]}\n\n", a.id, members)
	}
	reason := map[ending]string{finished: "stop", blocked: "content_filter", outOfTokens: "length"}[a.ending]
	if a.text != "" {
		delta(`"content":` + quote(a.text))
	}
	if a.call != nil {
		delta(fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%s}}]`, a.id, a.call.name, quote(a.call.input)))
		reason = "tool_calls"
	}
	if a.ending != connectionLost {
		fmt.Fprintf(w, "data: {\"id\":%q,\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":%q}],%s}\n\ndata: [DONE]\n\n",
			a.id, reason, `"usage":{"prompt_tokens":100,"completion_tokens":7,"total_tokens":107}`)
	}
}

// geminiChunk returns an answer of Gemini's API, in one chunk.
func geminiChunk(a answer) string {
	var parts []string
	if a.text != "" {
		parts = append(parts, `{"text":`+quote(a.text)+`}`)
	}
	if a.call != nil {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, a.call.name, a.call.input))
	}
	candidate := `{"candidates":[{"content":{"role":"model","parts":[` + strings.Join(parts, ",") + `]}`
	if a.ending == connectionLost {
		return candidate + `}]}`
	}
	reason := map[ending]string{finished: "STOP", blocked: "SAFETY", outOfTokens: "MAX_TOKENS"}[a.ending]
	return candidate + `,"finishReason":"` + reason + `"}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":7,"totalTokenCount":107}}`
}
