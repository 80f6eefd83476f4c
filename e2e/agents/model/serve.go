package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

var (
	marker     = regexp.MustCompile(`\[\[(say|write|run|dump|hang|fail) ?([^\]]*)\]\]`)
	toolResult = regexp.MustCompile(`"(tool_result|function_call_output|custom_tool_call_output|functionResponse|tool_call_id)"`)
	serial     atomic.Int64
)

// content is what every file that the model writes holds.
const content = "written by the model\n"

// request holds what the four APIs send, as far as the model reads it.
type request struct {
	Messages, Input, Contents, Tools []json.RawMessage
	OutputConfig                     struct{ Format json.RawMessage } `json:"output_config"`
	Text                             struct{ Format json.RawMessage }
}

// move is one answer: its verb is say, write or run.
type move struct{ verb, argument string }

// next finds the newest marker. Side calls race with the main one, so the order of requests says nothing.
func (r request) next() move {
	next := move{"say", "ok"}
	for _, item := range slices.Concat(r.Messages, r.Input, r.Contents) {
		if toolResult.Match(item) && (next.verb == "write" || next.verb == "run") {
			next = move{"say", "finished"}
		}
		if found := marker.FindAllSubmatch(item, -1); found != nil {
			last := found[len(found)-1]
			next.verb = string(last[1])
			_ = json.Unmarshal([]byte(`"`+string(last[2])+`"`), &next.argument) // It was cut from a JSON string.
		}
	}
	return next
}

func serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var asked request
	if json.Unmarshal(body, &asked) != nil {
		http.NotFound(w, r)
		return
	}
	next, path := asked.next(), r.URL.Path
	switch {
	case strings.HasSuffix(path, ":generateContent"):
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, geminiChunk(`{"text":`+quote(`{"complexity_score":1,"complexity_reasoning":"easy"}`)+`}`))
		return
	case asked.OutputConfig.Format != nil || asked.Text.Format != nil || strings.HasSuffix(path, "/completions") && asked.Tools == nil:
		next = move{"say", `{"title":"A title"}`}
	case next.verb == "fail":
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"type":"error","error":{"type":"invalid_request_error","code":400,"message":"the model is out of order"}}`)
		return
	case next.verb == "dump" || next.verb == "hang":
		if err := errors.Join(os.WriteFile(next.argument+".path", []byte(path), 0o600), os.WriteFile(next.argument, body, 0o600)); err != nil {
			log.Print(err)
		}
		if next.verb == "hang" {
			<-r.Context().Done()
			return
		}
		next = move{"say", "dumped"}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	id := fmt.Sprint(serial.Add(1))
	switch {
	case strings.HasSuffix(path, "/messages"):
		anthropic(w, id, next)
	case strings.HasSuffix(path, "/responses"):
		responses(w, id, next)
	case strings.HasSuffix(path, "/completions"):
		completions(w, id, next)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		gemini(w, next)
	default:
		http.NotFound(w, r)
	}
}

func quote(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// call returns the tool and its arguments for a write or a run, in one agent's words.
func (m move) call(write, pathKey, shell string) (name, arguments string) {
	if m.verb == "write" {
		return write, fmt.Sprintf(`{%q:%s,"content":%s}`, pathKey, quote(m.argument), quote(content))
	}
	return shell, `{"description":"Run it","command":` + quote(m.argument) + `}`
}

func event(w io.Writer, kind, members string) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, members)
}

func anthropic(w io.Writer, id string, next move) {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(next.argument)+`}`, "end_turn"
	if next.verb != "say" {
		name, arguments := next.call("Write", "file_path", "Bash")
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, id, name)
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(arguments)+`}`, "tool_use"
	}
	event(w, "message_start", `,"message":{"id":"msg_`+id+`","type":"message","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":100,"output_tokens":1}}`)
	event(w, "content_block_start", `,"index":0,"content_block":`+block)
	event(w, "content_block_delta", `,"index":0,"delta":`+delta)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":7}`)
	event(w, "message_stop", "")
}

func responses(w io.Writer, id string, next move) {
	event(w, "response.created", `,"response":{"id":"resp_`+id+`"}`)
	item := `{"id":"item_` + id + `",`
	switch next.verb {
	case "write":
		patch := "*** Begin Patch\n*** Add File: " + next.argument + "\n+" + content + "*** End Patch\n"
		item += `"type":"custom_tool_call","call_id":"call_` + id + `","name":"apply_patch","input":` + quote(patch) + `}`
	case "run":
		arguments := `{"cmd":` + quote(next.argument) + `,"sandbox_permissions":"require_escalated","justification":"Run it"}`
		item += `"type":"function_call","call_id":"call_` + id + `","name":"exec_command","arguments":` + quote(arguments) + `}`
	default:
		item += `"type":"message","role":"assistant","content":[`
		event(w, "response.output_item.added", `,"output_index":0,"item":`+item+`]}`)
		event(w, "response.output_text.delta", `,"item_id":"item_`+id+`","output_index":0,"content_index":0,"delta":`+quote(next.argument))
		item += `{"type":"output_text","text":` + quote(next.argument) + `}]}`
	}
	event(w, "response.output_item.done", `,"output_index":0,"item":`+item)
	event(w, "response.completed", `,"response":{"id":"resp_`+id+`","usage":{"input_tokens":100,"output_tokens":7,"total_tokens":107}}`)
}

func completions(w io.Writer, id string, next move) {
	delta, stop := `"content":`+quote(next.argument), "stop"
	if next.verb != "say" {
		name, arguments := next.call("write", "filePath", "bash")
		delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%s}}]`, id, name, quote(arguments))
		stop = "tool_calls"
	}
	fmt.Fprintf(w, "data: {\"id\":%q,\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",%s}}]}\n\n", id, delta)
	fmt.Fprintf(w, "data: {\"id\":%q,\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":%q}],%s}\n\ndata: [DONE]\n\n",
		id, stop, `"usage":{"prompt_tokens":100,"completion_tokens":7,"total_tokens":107}`)
}

func gemini(w io.Writer, next move) {
	part := `{"text":` + quote(next.argument) + `}`
	if next.verb != "say" {
		name, arguments := next.call("write_file", "file_path", "run_shell_command")
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, name, arguments)
	}
	fmt.Fprintf(w, "data: %s\n\n", geminiChunk(part))
}

func geminiChunk(part string) string {
	return `{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":7,"totalTokenCount":107}}`
}
