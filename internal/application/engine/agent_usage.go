package engine

import (
	"context"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// bytesPerToken gives an estimate for an agent that does not count.
const bytesPerToken = 4

// promptWithinBudget takes one turn, unless a budget is used up. It records the prompt, and what the turn spent however it ends.
func (a *agentAttempt) promptWithinBudget(ctx context.Context, listener ports.AgentListener) (run.AgentReply, error) {
	v, path, request := a.visit, a.path, a.request
	exec := v.exec
	if err := a.checkBudgets(request.AgentSpec); err != nil {
		return run.AgentReply{}, err
	}
	request.SessionCost = exec.recorder.spending.sessionCost(request.Session)
	sent := &run.Turn{Provider: request.Provider, System: request.SystemPrompt, Prompt: request.Prompt}
	if v.printsSecret() { // The prompt may hold what the reply will repeat, and that cannot be masked before the reply has come.
		sent.System, sent.Prompt = "", "(not recorded, because the reply is a secret)"
	}
	exec.recorder.emit(run.Event{Kind: run.TurnStarted, Path: path, Turn: sent})

	reply, err := exec.engine.Agents.Prompt(ctx, request, listener)

	if reply.Tokens.Total() == 0 && modelAnswered(reply, err) {
		reply.Tokens = run.Tokens{Input: len(request.Prompt) / bytesPerToken, Output: len(reply.Text) / bytesPerToken, Estimated: true}
	}
	ended := &run.Turn{Provider: request.Provider, Usage: run.Usage{Tokens: reply.Tokens}}
	if reply.HasCost {
		ended.Usage.Cost, ended.Session, ended.SessionCost = reply.Cost, reply.Session, reply.SessionCost
	} else {
		gotPrompt := reply.Session != nil && !reply.SessionLost
		ended.Usage.CostMissing = err == nil || gotPrompt
		ended.Unpriced = err == nil || ctx.Err() == nil && endedByItself(reply, err)
	}
	a.endedTurns = append(a.endedTurns, ended)
	if err != nil || !a.recordsReply {
		a.recordUsage()
	}
	return reply, err
}

// Spent implements ports.AgentListener.
func (l *agentListener) Spent(session run.AgentSession, cost, sessionCost float64) {
	turn := &run.Turn{Provider: l.attempt.request.Provider, Usage: run.Usage{Cost: cost}, Session: &session, SessionCost: sessionCost}
	l.recorder.guard(func() { l.recorder.emit(run.Event{Kind: run.TurnSpent, Path: l.attempt.path, Turn: turn}) })
}

// recordUsage records what the turns that have ended spent.
func (a *agentAttempt) recordUsage() {
	for _, ended := range a.endedTurns {
		a.exec.recorder.emit(run.Event{Kind: run.TurnEnded, Path: a.path, Turn: ended})
	}
	a.endedTurns = nil
}

// endedByItself reports whether the agent finished a failed turn and counted its tokens, and so had the chance to name a cost.
func endedByItself(reply run.AgentReply, err error) bool {
	wasStopped := domain.KindOf(err) == domain.RateLimited || domain.KindOf(err) == domain.TimedOut
	return !wasStopped && reply.Tokens.Total() > 0 && !reply.Tokens.Estimated
}

// modelAnswered reports whether a turn's text is the model's, and not the agent's reason for turning the prompt down.
func modelAnswered(reply run.AgentReply, err error) bool {
	turnedDown := []domain.ErrorKind{domain.RateLimited, domain.NotInstalled, domain.NotSignedIn}
	return err == nil || reply.Text != "" && !slices.Contains(turnedDown, domain.KindOf(err))
}
