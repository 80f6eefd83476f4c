package application

import (
	"fmt"
	"strings"

	"awf/internal/domain"
)

// shape applies output_format and output_schema to the latest reply, and says how the reply fails them.
func (t *talk) shape() error {
	reply := string(t.result.Output.Text)
	wantsJSON := t.agent.OutputFormat == "json" || t.agent.OutputSchema.IsSet()
	inner := reply
	if trimmed := strings.TrimSpace(reply); strings.HasPrefix(trimmed, "```") {
		inner = fenced(trimmed)
	}
	if t.agent.OutputFormat != "" || wantsJSON {
		t.result.Output.Text = domain.Bytes(inner)
	}
	value, err := domain.ParseJSON(inner)
	if start := strings.Index(reply, "```json"); err != nil && wantsJSON && start >= 0 {
		inner = fenced(reply[start:])
		value, err = domain.ParseJSON(inner)
	}
	t.result.Response, t.result.JSON = nil, ""
	if err != nil && wantsJSON {
		return fmt.Errorf("the reply is not JSON: %w", err)
	}
	if t.agent.OutputSchema.IsSet() {
		if err := t.Evaluator.Conform(t.agent.OutputSchema, value); err != nil {
			return fmt.Errorf("the reply does not match output_schema: %w", err)
		}
	}
	t.result.Response, _ = value.(map[string]domain.Value)
	if wantsJSON || t.result.Response != nil {
		t.result.JSON = inner
	}
	return nil
}

// fenced returns the inside of the code block with which text starts.
func fenced(text string) string {
	fence := text[:len(text)-len(strings.TrimLeft(text, "`"))]
	_, rest, multiline := strings.Cut(text, "\n")
	if !multiline {
		return strings.TrimSpace(strings.TrimPrefix(strings.Trim(text, "`"), "json"))
	}
	end := 0
	for line := range strings.Lines(rest) {
		if closing := strings.TrimSpace(line); strings.HasPrefix(closing, fence) && strings.Trim(closing, "`") == "" {
			return strings.TrimRight(rest[:end], "\r\n")
		}
		end += len(line)
	}
	return strings.TrimSuffix(strings.TrimSpace(rest), fence)
}
