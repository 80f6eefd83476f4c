package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// halfDoneNote follows the message of a turn that was cut short before. It comes last, as a message may start with a command.
const halfDoneNote = "\n\nNote: an earlier try at this was cut short, so the work may be half done. " +
	"Check what is already there, and do not repeat what is finished."

// pendingTurn is one message on its way to an agent that can take it.
type pendingTurn struct {
	*agentAttempt
	message string
	// before is the attempt as the turn began. owner is the agent whose session holds what was said until then, or nil.
	before agentAttempt
	owner  *candidate
	// halfDone is set once an agent may have begun the work.
	halfDone bool
	// backOffs holds, for each agent, the ends of its limits without a reset time through which the turn has waited
	// since any agent last worked.
	backOffs map[*candidate][]time.Time
}

// prompt gets one message answered: by the current agent, by another of the list, or after a wait for a limit.
// What it returns beside an error is as much as the turn gave.
func (a *agentAttempt) prompt(ctx context.Context, message string) (*run.Result, error) {
	t := &pendingTurn{agentAttempt: a, message: message, before: *a, backOffs: map[*candidate][]time.Time{}}
	if session := a.result.Session; session != nil {
		t.owner = a.choice.find(session.Provider)
	}
	if t.owner != nil {
		t.owner.session = a.result.Session
		a.choice.current = t.owner
	}
	t.restoreChoice()
	defer t.releaseOtherSessions()
	for ctx.Err() == nil {
		now := a.exec.engine.Clock.Now()
		limits := t.activeLimits(now)
		next := t.pick(limits)
		if next == nil {
			if err := t.awaitReset(ctx, limits, now); err != nil {
				return &run.Result{}, err
			}
			continue
		}
		endProbe := a.exec.limits.acquire(ctx, limitKeyOf(next.spec), now)
		if endProbe == nil {
			continue
		}
		t.switchTo(next, limits, now)
		turn, err := t.send(ctx, endProbe)
		if turn != nil {
			return turn, err
		}
	}
	return &run.Result{}, context.Cause(ctx)
}

// pick returns the current agent if it can work, else the first of the list that can, else nil.
func (t *pendingTurn) pick(limits map[*candidate]run.KnownLimit) *candidate {
	for _, agent := range append([]*candidate{t.choice.current}, t.choice.candidates...) {
		if _, limited := limits[agent]; !limited && agent.unavailable == nil {
			return agent
		}
	}
	return nil
}

// switchTo makes an agent the current one, and records the change if it is one.
func (t *pendingTurn) switchTo(next *candidate, limits map[*candidate]run.KnownLimit, now time.Time) {
	last := t.choice.current
	if next == last {
		return
	}
	t.choice.current = next
	fallback := &run.Fallback{From: last.spec.Provider, To: next.spec.Provider}
	switch limit := limits[last]; {
	case last.unavailable != nil && domain.KindOf(last.unavailable) == domain.NotInstalled:
		fallback.Reason = "is not installed"
	case last.unavailable != nil:
		fallback.Reason = "is not signed in"
	case limit.NoCredit:
		fallback.Reason = "has no credit left"
	case limit.Guessed:
		fallback.Reason = "is limited or overloaded"
	default:
		fallback.Reason = "is limited until " + run.TimeOfDay(limit.Until, now)
	}
	t.recordChoice(limits, time.Time{})
	t.exec.recorder.emit(run.Event{Kind: run.FellBack, Path: t.path, Fallback: fallback})
}

// send prompts the current agent. It returns no result if the agent could not take the turn.
// It calls endProbe as soon as it knows whether the agent works, for the steps that wait to know that too.
func (t *pendingTurn) send(ctx context.Context, endProbe func(works bool)) (*run.Result, error) {
	defer endProbe(false)
	agent := t.choice.current
	worked := false
	t.choice.onWork = sync.OnceFunc(func() {
		worked = true
		endProbe(true)
	})
	turn, err := t.promptCurrent(ctx, t.messageFor(agent))
	limit, limited := errors.AsType[*run.LimitError](err)
	switch {
	case err == nil:
		endProbe(true)
		return turn, nil
	case ctx.Err() != nil:
		return turn, err
	case limited:
		t.exec.limits.report(limitKeyOf(agent.spec), limit, t.exec.engine.Clock.Now())
	case domain.KindOf(err) == domain.NotInstalled, domain.KindOf(err) == domain.NotSignedIn:
		agent.unavailable = err
	case t.choice.sessionLost && t.halfDone && agent.session != nil && !t.agent.ContinueFrom.IsSet():
		t.exec.recorder.warn(t.path, "%v. A new session gets the task", err)
		agent.session = nil
		t.owner = nil
		return nil, nil
	default:
		return turn, err
	}
	t.addTurn(turn)
	agent.session = t.result.Session
	if agent.session != nil && !agent.session.Stateless {
		t.halfDone = true
	}
	if worked {
		clear(t.backOffs)
	}
	return nil, nil
}

// messageFor sets the attempt up for an agent, and returns what that agent must be told.
func (t *pendingTurn) messageFor(agent *candidate) string {
	message := t.message
	t.request.AgentSpec = agent.spec
	t.request.Context = t.before.request.Context
	t.result.Exchanges = t.before.result.Exchanges
	t.lastReply = t.before.lastReply
	if agent != t.owner && len(t.transcript) > 0 {
		message = t.retell(message)
	}
	t.result.Session = agent.session
	if t.halfDone {
		message += halfDoneNote
	}
	return message
}

// releaseOtherSessions closes the sessions of the agents that did not end up with the turn.
func (t *pendingTurn) releaseOtherSessions() {
	for _, agent := range t.choice.candidates {
		if agent.session != nil && agent != t.choice.current {
			t.exec.engine.Agents.Release(*agent.session, false)
		}
		agent.session = nil
	}
}
