package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// parseReply applies output_format and output_schema to the latest reply, and says how the reply fails them.
func (a *agentAttempt) parseReply() error {
	reply := string(a.result.Output.Text)
	wantsJSON := a.agent.OutputFormat == "json" || a.agent.OutputSchema.IsSet()
	inner := reply
	startsFenced := strings.HasPrefix(strings.TrimSpace(reply), "```")
	if startsFenced {
		if inside, after := fenced(strings.TrimSpace(reply)); after == "" {
			inner = inside
		}
	}
	if a.agent.OutputFormat != "" || wantsJSON {
		a.result.Output.Text = run.Bytes(inner)
	}
	value, err := domain.ParseJSON(inner)
	if err != nil && (wantsJSON || startsFenced) {
		inner, value, err = embeddedJSON(reply, err)
	}
	if err == nil && wantsJSON && startsFenced {
		a.result.Output.Text = run.Bytes(inner)
	}
	a.result.Response = nil
	a.result.JSON = ""
	if err != nil && wantsJSON {
		return fmt.Errorf("the reply is not JSON: %w", err)
	}
	if a.agent.OutputSchema.IsSet() {
		if err := a.exec.engine.Evaluator.Conform(a.agent.OutputSchema, value); err != nil {
			return fmt.Errorf("the reply does not match output_schema: %w", err)
		}
	}
	a.result.Response, _ = value.(map[string]domain.Value)
	if wantsJSON || a.result.Response != nil {
		a.result.JSON = inner
	}
	return nil
}

// embeddedJSON returns the one block of JSON amid a reply's prose. If there is none, it returns notJSON.
func embeddedJSON(reply string, notJSON error) (string, domain.Value, error) {
	blocks := jsonBlocks(reply)
	switch len(blocks) {
	case 0:
		return "", nil, notJSON
	case 1:
		value, err := domain.ParseJSON(blocks[0])
		return blocks[0], value, err
	}
	return "", nil, errors.New("it holds several blocks of JSON that differ")
}

// jsonBlocks returns the first two different blocks of JSON in a reply: those marked as such, and one with which the reply starts.
func jsonBlocks(reply string) (blocks []string) {
	rest := strings.TrimSpace(reply)
	start := strings.Index(rest, "```json")
	if strings.HasPrefix(rest, "```") {
		start = 0
	}
	for ; start >= 0 && len(blocks) < 2; start = strings.Index(rest, "```json") {
		var inside string
		inside, rest = fenced(rest[start:])
		if _, err := domain.ParseJSON(inside); err == nil && !slices.Contains(blocks, inside) {
			blocks = append(blocks, inside)
		}
	}
	return blocks
}

// fenced returns the inside of the code block with which text starts, and what follows the block.
func fenced(text string) (inside, after string) {
	fence := text[:len(text)-len(strings.TrimLeft(text, "`"))]
	_, rest, multiline := strings.Cut(text, "\n")
	if !multiline {
		return strings.TrimSpace(strings.TrimPrefix(strings.Trim(text, "`"), "json")), ""
	}
	end := 0
	for line := range strings.Lines(rest) {
		if closing := strings.TrimSpace(line); strings.HasPrefix(closing, fence) && strings.Trim(closing, "`") == "" {
			return strings.TrimRight(rest[:end], "\r\n"), rest[end+len(line):]
		}
		end += len(line)
	}
	return strings.TrimSuffix(strings.TrimSpace(rest), fence), ""
}
