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
	Content            messageText
	Refusal, Reasoning string
	ReasoningContent   string `json:"reasoning_content"`
}

// messageText is a message's content, which servers send as a string or as a list of typed parts.
type messageText struct{ text, thinking, refusal string }

// UnmarshalJSON reads either form.
func (p *messageText) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &p.text)
	}
	var list []struct {
		Type, Text, Refusal string
		Thinking            messageText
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
	*p = messageText{text.String(), thinking.String(), refusal.String()}
	return nil
}

// completion gathers one reply.
type completion struct {
	listener      ports.AgentListener
	text, refusal strings.Builder
	tokens        run.Tokens
	finish        string
}

func (c *completion) read(response *http.Response) error {
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		data, err := io.ReadAll(io.LimitReader(response.Body, 2*run.MaxOutput))
		if err == nil {
			err = c.add(data)
		}
		return cmp.Or(err, c.finishError(c.text.Len() > 0))
	}
	events := ssestream.NewDecoder(response)
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			return c.finishError(true)
		}
		if len(data) == 0 {
			continue
		}
		if err := c.add(data); err != nil {
			return err
		}
	}
	return c.finishError(false)
}

func (c *completion) add(data []byte) error {
	var next chunk
	if json.Unmarshal(data, &next) != nil {
		return domain.Errorf(domain.ProtocolFault, "the server sent no chat completion: %s", display.OneLine(string(data), 200))
	}
	if next.Error != nil {
		return serverError("the server reported an error", next.Error)
	}
	if next.Usage != nil {
		c.tokens = run.Tokens{Input: next.Usage.Input, Output: next.Usage.Output}
	}
	for _, choice := range next.Choices {
		part := cmp.Or(choice.Delta, choice.Message)
		c.emit(run.ThoughtChunk, cmp.Or(part.ReasoningContent, part.Reasoning, part.Content.thinking))
		c.emit(run.MessageChunk, part.Content.text)
		c.text.WriteString(part.Content.text)
		c.refusal.WriteString(part.Refusal + part.Content.refusal)
		c.finish = cmp.Or(choice.FinishReason, c.finish)
	}
	if c.text.Len()+c.refusal.Len() > run.MaxOutput {
		return domain.Errorf(domain.ExecutionFailed, "the reply is longer than %d MiB", run.MaxOutput>>20)
	}
	return nil
}

func (c *completion) emit(kind, text string) {
	if text != "" {
		raw := domain.Format(domain.Values{"sessionUpdate": kind, "content": domain.Values{"type": "text", "text": text}})
		c.listener.Update(run.AgentUpdate{Kind: kind, Text: text, Raw: json.RawMessage(raw)})
	}
}

// finishError returns an error unless the reply is whole. closed is set if the server marked the end of its answer.
func (c *completion) finishError(closed bool) error {
	switch {
	case c.refusal.Len() > 0:
		return domain.Errorf(domain.Refused, "the model refused: %s", display.OneLine(c.refusal.String(), 1000))
	case c.finish == "content_filter":
		return domain.Errorf(domain.Refused, "the server's content filter stopped the reply")
	case c.finish == "length", c.finish == "model_length":
		return domain.Errorf(domain.ExecutionFailed, "the reply was cut at the token limit; raise options.max_tokens or shorten the prompt")
	case slices.Contains([]string{"stop", "eos", "eos_token", "end_turn", "stop_sequence"}, c.finish), c.finish == "" && closed:
		if strings.TrimSpace(c.text.String()) == "" {
			return domain.Errorf(domain.ExecutionFailed, "the model ended its turn without a reply")
		}
		return nil
	case c.finish == "":
		return domain.Errorf(domain.ProtocolFault, "the answer ended before the reply was complete")
	}
	return domain.Errorf(domain.ProtocolFault, "the reply ended early, with the reason %q", display.OneLine(c.finish, 60))
}
