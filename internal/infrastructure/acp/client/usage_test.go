package client

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

func TestEachAgentsCountIncludesCacheThinkingAndSubagentsOnce(t *testing.T) {
	for name, answer := range map[string]string{
		"claude": `{"usage":{"inputTokens":10,"outputTokens":2},"_meta":{"quota":{"model_usage":[
			{"token_count":{"inputTokens":10,"outputTokens":2}},
			{"token_count":{"inputTokens":50,"cachedInputTokens":30,"cachedWriteTokens":10,"outputTokens":10}}]}}}`,
		"codex":    `{"usage":{"inputTokens":60,"cachedReadTokens":40,"outputTokens":12,"thoughtTokens":5,"totalTokens":112}}`,
		"gemini":   `{"usage":{"inputTokens":100,"cachedReadTokens":40,"outputTokens":7,"thoughtTokens":5,"totalTokens":107}}`,
		"opencode": `{"usage":{"inputTokens":60,"cachedReadTokens":40,"outputTokens":7,"thoughtTokens":5,"totalTokens":112}}`,
	} {
		tokens := dialectOf(name, agentInfo{}).counting.tokens(lenient.Decode[promptResult]([]byte(answer)))
		assert.Equal(t, run.Tokens{Input: 100, Output: 12}, tokens, name)
	}
}

func TestATurnCostsWhatTheSessionsTotalHasGrownBy(t *testing.T) {
	for name, c := range map[string]struct {
		open, recorded, reported float64
		want                     run.AgentReply
	}{
		"open session":     {open: 1, reported: 1.25, want: run.AgentReply{Cost: 0.25, SessionCost: 1.25, HasCost: true}},
		"restored session": {recorded: 1, reported: 1.25, want: run.AgentReply{Cost: 0.25, SessionCost: 1.25, HasCost: true}},
		"new count":        {recorded: 1, reported: 0.25, want: run.AgentReply{Cost: 0.25, SessionCost: 0.25, HasCost: true}},
		"no price":         {},
	} {
		turn := &promptTurn{request: run.AgentRequest{SessionCost: c.recorded}, sessionCost: &c.reported}
		turn.countCost(&agentSession{cost: c.open}, false)
		assert.Equal(t, c.want, turn.reply, name)
	}
}
