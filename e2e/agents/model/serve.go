package main

import (
	"bytes"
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
	"sync"
	"sync/atomic"
	"time"
)

var (
	marker     = regexp.MustCompile(`\[\[(say|write|run|delegate|dump|hang|fail|limit|drop|block|cut|comment) ?([^\]]*)\]\]`)
	toolResult = regexp.MustCompile(`"(tool_result|function_call_output|custom_tool_call_output|functionResponse|tool_call_id)"`)
	serial     atomic.Int64
	// dropped holds the text of each drop marker whose stream has been dropped.
	dropped sync.Map
)

const (
	// fileContent is what every file that the model writes holds.
	fileContent = "written by the model\n"
	halfAnswer  = "HALF AN ANS"
	commentary  = "I will now write the answer."
)

// request holds what the four APIs send, as far as the model reads it.
type request struct {
	Messages, Input, Contents, Tools []json.RawMessage
	OutputConfig                     struct{ Format json.RawMessage } `json:"output_config"`
	Text                             struct{ Format json.RawMessage }
}

// directive is the newest marker of a conversation.
type directive struct {
	verb, argument string
	// content is what a write puts in its file, if that is not fileContent.
	content string
	// toolAnswered is set if a tool's result follows the marker.
	toolAnswered bool
	// halfKept is set if the agent shows the model the half of an answer that it got, so that the model continues it.
	halfKept bool
}

// ending says how an answer's stream ends.
type ending int

const (
	finished ending = iota
	blocked
	outOfTokens
	connectionLost
)

// answer is what the model sends for one request: text, a tool call, or text and then a call.
type answer struct {
	id, text string
	// commentary comes before the text, in the one API that tells the two apart.
	commentary string
	call       *toolCall
	ending     ending
}

// directive finds the newest marker. Side calls race with the main one, so the order of requests says nothing.
func (r request) directive() directive {
	newest := directive{verb: "say", argument: "ok"}
	rules := readRules()
	for _, item := range slices.Concat(r.Messages, r.Input, r.Contents) {
		if toolResult.Match(item) {
			newest.toolAnswered = true
		} else if bytes.Contains(item, []byte(quote(halfAnswer))) {
			newest.halfKept = true
		} else if bytes.Contains(item, []byte("whole answer again")) { // This is how awf asks for it.
			newest.halfKept = false
		} else if ruled := matchRule(rules, item); ruled != nil {
			newest = *ruled
		} else if found := marker.FindAllSubmatch(item, -1); found != nil {
			last := found[len(found)-1]
			newest = directive{verb: string(last[1])}
			_ = json.Unmarshal([]byte(`"`+string(last[2])+`"`), &newest.argument) // It was cut from a JSON string.
		}
	}
	return newest
}

// answer returns what the model sends for a directive, to an agent with these tools.
func (d directive) answer(tools toolNames) answer {
	switch d.verb {
	case "write", "run", "delegate":
		if d.toolAnswered {
			return answer{text: "finished"}
		}
		return answer{call: tools.call(d)}
	case "comment":
		if tools.patches {
			return answer{commentary: commentary, text: d.argument}
		}
		if !d.toolAnswered {
			return answer{text: commentary, call: tools.call(directive{verb: "run", argument: "true"})}
		}
	case "drop":
		if _, before := dropped.LoadOrStore(d.argument, true); !before {
			return answer{text: halfAnswer, ending: connectionLost}
		}
		if d.halfKept {
			return answer{text: strings.TrimPrefix(d.argument, halfAnswer)}
		}
	case "block":
		return answer{ending: blocked}
	case "cut":
		return answer{text: d.argument, ending: outOfTokens}
	case "dump":
		return answer{text: "dumped"}
	}
	return answer{text: d.argument}
}

// model serves one agent.
type model struct{ tools toolNames }

func (m model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var asked request
	if json.Unmarshal(body, &asked) != nil {
		http.NotFound(w, r)
		return
	}
	next, path := asked.directive(), r.URL.Path
	switch {
	case strings.HasSuffix(path, ":generateContent"):
		w.Header().Set("Content-Type", "application/json")
		verdict := answer{text: `{"complexity_score":1,"complexity_reasoning":"easy"}`}
		noteServed(verdict)
		fmt.Fprint(w, geminiChunk(verdict))
		return
	case asked.OutputConfig.Format != nil || asked.Text.Format != nil || strings.HasSuffix(path, "/completions") && asked.Tools == nil:
		next = directive{verb: "say", argument: `{"title":"A title"}`}
	case next.verb == "write" && m.tools.needsAbsolutePaths:
		next.argument = inWorktree(next.argument, body)
	case next.verb == "limit":
		refuse(w, path, next.argument)
		return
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
	}
	stream(w, r, next.answer(m.tools))
}

// stream sends an answer in the format of the API that was called.
func stream(w http.ResponseWriter, r *http.Request, a answer) {
	a.id = fmt.Sprint(serial.Add(1))
	noteServed(a)
	w.Header().Set("Content-Type", "text/event-stream")
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		anthropic(w, a)
	case strings.HasSuffix(path, "/responses"):
		responses(w, a)
	case strings.HasSuffix(path, "/completions"):
		completions(w, a)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		fmt.Fprintf(w, "data: %s\n\n", geminiChunk(a))
	default:
		http.NotFound(w, r)
	}
	if a.ending == connectionLost {
		_ = http.NewResponseController(w).Flush()
		time.Sleep(500 * time.Millisecond) // The agent needs time to pass on the text that it has.
		panic(http.ErrAbortHandler)
	}
}
