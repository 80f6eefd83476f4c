package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// chunk is one event of a stream, or the whole answer of a server that does not stream.
type chunk struct {
	Choices []struct {
		Delta, Message content
		FinishReason   string `json:"finish_reason"`
	}
	Usage *struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	}
	Error domain.Value
}

type content struct {
	Content            parts
	Refusal, Reasoning string
	ReasoningContent   string `json:"reasoning_content"`
}

// parts is a message's content, which servers send as a string or as a list of typed parts.
type parts struct{ text, thinking, refusal string }

// UnmarshalJSON reads either form.
func (p *parts) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &p.text)
	}
	var list []struct {
		Type, Text, Refusal string
		Thinking            parts
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	var text, thinking, refusal strings.Builder
	for _, part := range list {
		if part.Type == "thinking" || part.Type == "reasoning" {
			thinking.WriteString(part.Thinking.text + part.Text)
		} else {
			text.WriteString(part.Text)
		}
		refusal.WriteString(part.Refusal)
	}
	*p = parts{text.String(), thinking.String(), refusal.String()}
	return nil
}

// turn gathers one reply.
type turn struct {
	listener      ports.AgentListener
	text, refusal strings.Builder
	tokens        run.Tokens
	finish        string
}

func (t *turn) read(response *http.Response) error {
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		data, err := io.ReadAll(io.LimitReader(response.Body, 2*run.MaxOutput))
		if err == nil {
			err = t.add(data)
		}
		return cmp.Or(err, t.verdict(t.text.Len() > 0))
	}
	events := ssestream.NewDecoder(response)
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			return t.verdict(true)
		}
		if len(data) == 0 {
			continue
		}
		if err := t.add(data); err != nil {
			return err
		}
	}
	return t.verdict(false)
}

func (t *turn) add(data []byte) error {
	var next chunk
	if json.Unmarshal(data, &next) != nil {
		return domain.Errorf(domain.ProtocolFault, "the server sent no chat completion: %s", display.OneLine(string(data), 200))
	}
	if next.Error != nil {
		return serverError("the server reported an error", next.Error)
	}
	if next.Usage != nil {
		t.tokens = run.Tokens{Input: next.Usage.Input, Output: next.Usage.Output}
	}
	for _, choice := range next.Choices {
		part := cmp.Or(choice.Delta, choice.Message)
		t.emit(run.ThoughtChunk, cmp.Or(part.ReasoningContent, part.Reasoning, part.Content.thinking))
		t.emit(run.MessageChunk, part.Content.text)
		t.text.WriteString(part.Content.text)
		t.refusal.WriteString(part.Refusal + part.Content.refusal)
		t.finish = cmp.Or(choice.FinishReason, t.finish)
	}
	if t.text.Len()+t.refusal.Len() > run.MaxOutput {
		return domain.Errorf(domain.ExecutionFailed, "the reply is longer than %d MiB", run.MaxOutput>>20)
	}
	return nil
}

func (t *turn) emit(kind, text string) {
	if text != "" {
		raw := domain.Format(map[string]domain.Value{"sessionUpdate": kind, "content": map[string]domain.Value{"type": "text", "text": text}})
		t.listener.Update(run.AgentUpdate{Kind: kind, Text: text, Raw: json.RawMessage(raw)})
	}
}

// verdict fails a reply that is not whole. closed is set if the server marked the end of its answer.
func (t *turn) verdict(closed bool) error {
	switch {
	case t.refusal.Len() > 0:
		return domain.Errorf(domain.Refused, "the model refused: %s", display.OneLine(t.refusal.String(), 1000))
	case t.finish == "content_filter":
		return domain.Errorf(domain.Refused, "the server's content filter stopped the reply")
	case t.finish == "length", t.finish == "model_length":
		return domain.Errorf(domain.ExecutionFailed, "the reply was cut at the token limit; raise options.max_tokens or shorten the prompt")
	case slices.Contains([]string{"stop", "eos", "eos_token", "end_turn", "stop_sequence"}, t.finish), t.finish == "" && closed:
		if strings.TrimSpace(t.text.String()) == "" {
			return domain.Errorf(domain.ExecutionFailed, "the model ended its turn without a reply")
		}
		return nil
	case t.finish == "":
		return domain.Errorf(domain.ProtocolFault, "the answer ended before the reply was complete")
	}
	return domain.Errorf(domain.ProtocolFault, "the reply ended early, with the reason %q", display.OneLine(t.finish, 60))
}
