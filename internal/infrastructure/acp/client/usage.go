package client

import (
	"cmp"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

// counting says how an agent reports what it has used. The zero value follows the protocol.
type counting struct {
	// cachedInInput is set if its count of input tokens includes the cached ones.
	cachedInInput bool
	// thoughtsApart is set if its count of output tokens leaves out the thinking.
	thoughtsApart bool
	// byModel is set if its subagents and side calls are only in the counts for each model.
	byModel bool
	// noCost is set if it never reports a cost.
	noCost bool
}

// modelUsage is one row of _meta.quota.model_usage, which counts a prompt's tokens for one model.
type modelUsage struct {
	Count struct {
		InputTokens, OutputTokens, CachedInputTokens, CachedWriteTokens lenient.Int
	} `json:"token_count"`
}

// reportedCost is the cost in a usage update: the total of the session so far.
type reportedCost struct {
	Amount   float64
	Currency string
}

// ReportsNoCost reports whether an agent is known never to say what its turns cost.
func ReportsNoCost(spec run.AgentSpec) bool {
	row, _ := lookUp(spec.Provider)
	return spec.Definition == nil && row.dialect.counting.noCost
}

// tokens returns what one prompt has used.
func (c counting) tokens(result promptResult) run.Tokens {
	usage := result.Usage
	tokens := run.Tokens{Input: int(usage.InputTokens), Output: int(usage.OutputTokens)}
	if !c.cachedInInput {
		tokens.Input += int(usage.CachedReadTokens + usage.CachedWriteTokens)
	}
	if c.thoughtsApart {
		tokens.Output += int(usage.ThoughtTokens)
	}
	tokens.Output = max(tokens.Output, int(usage.TotalTokens)-tokens.Input)
	var allModels run.Tokens
	for _, row := range result.Meta.Quota.ModelUsage {
		allModels.Input += int(row.Count.InputTokens + row.Count.CachedInputTokens + row.Count.CachedWriteTokens)
		allModels.Output += int(row.Count.OutputTokens)
	}
	if c.byModel && allModels.Total() > tokens.Total() {
		return allModels
	}
	return tokens
}

func (t *promptTurn) countTokens(result promptResult) {
	tokens := t.dialect.counting.tokens(result)
	t.reply.Tokens.Input += max(tokens.Input, 0)
	t.reply.Tokens.Output += max(tokens.Output, 0)
}

// noteCost keeps the latest cost that the agent reports in dollars, and tells the listener. The caller holds mu.
func (t *promptTurn) noteCost(update *sessionUpdate) {
	cost := update.Cost
	if !cost.Present || update.Meta.OpenCodeChild.Present || !strings.EqualFold(cmp.Or(cost.Value.Currency, "USD"), "USD") {
		return
	}
	total := cost.Value.Amount
	if total > 0 && (t.sessionCost == nil || *t.sessionCost != total) {
		t.listener.Spent(*t.reply.Session, costSince(t.costBefore, total), total)
	}
	t.sessionCost = &total
}

// knownCost returns the session's total at the end of its last turn, which an earlier execution may have taken.
func (t *promptTurn) knownCost(s *agentSession) float64 { return cmp.Or(s.cost, t.request.SessionCost) }

// costSince returns the amount by which a session's total has grown.
func costSince(before, total float64) float64 {
	if total < before { // The agent has begun a new count.
		before = 0
	}
	return run.RoundCost(total - before)
}

// countCost gives the reply the amount by which the session's total has grown.
func (t *promptTurn) countCost(s *agentSession, failed bool) {
	// A total of zero after work means that the agent has no price for its model.
	if t.sessionCost == nil || *t.sessionCost <= 0 && (!failed || t.reply.Tokens.Total() > 0) {
		return
	}
	total := max(*t.sessionCost, 0)
	t.reply.Cost, t.reply.SessionCost, t.reply.HasCost = costSince(t.knownCost(s), total), total, true
	s.cost = total
}
