package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// defaultMaxWait outlasts the five-hour window of the common subscriptions.
const defaultMaxWait = 6 * time.Hour

// activeLimits returns the limits that hold for the turn's agents, whichever step has met them.
func (t *pendingTurn) activeLimits(now time.Time) map[*candidate]run.KnownLimit {
	limits := map[*candidate]run.KnownLimit{}
	for _, agent := range t.choice.candidates {
		if limit, limited := t.exec.limits.active(limitKeyOf(agent.spec), now); limited && agent.unavailable == nil {
			limits[agent] = limit
		}
	}
	return limits
}

// awaitReset waits until the first of the limits is over. It fails at once if there is none that it may wait for.
func (t *pendingTurn) awaitReset(ctx context.Context, limits map[*candidate]run.KnownLimit, now time.Time) error {
	first := t.firstToReset(limits)
	if first == nil {
		return t.giveUp(limits, now, "")
	}
	limit := limits[first]
	length := limit.Until.Sub(now)
	switch deadline := t.visit.deadline; {
	case t.exec.info.Chat: // Its user is waiting for the reply.
		return t.giveUp(limits, now, "")
	case t.choice.waited+length > t.maxWait():
		return t.giveUp(limits, now, fmt.Sprintf("; waiting would pass max_wait (%s)", t.maxWait()))
	case !deadline.IsZero() && limit.Until.After(deadline):
		return t.giveUp(limits, now, "; waiting would pass the step's timeout, whereas retry.attempt_timeout leaves such waits out")
	}
	wait := run.Wait{State: t.visit.state.Name, For: first.spec.Provider + "'s limit to reset", Until: limit.Until}
	t.countBackOffs(limits)
	if limit.Guessed {
		wait.For = fmt.Sprintf("a limit or overload of %s to pass (wait %d of %d)", first.spec.Provider, len(t.backOffs[first]), len(backOffs))
	}
	t.choice.waited += length
	t.recordChoice(limits, limit.Until)
	// If no turn may follow the wait, the user is to learn that now and not hours later.
	if err := t.checkBudgets(first.spec); err != nil {
		return err
	}
	defer holdAttemptTimers(ctx)()
	return t.exec.wait(ctx, t.path, wait)
}

// countBackOffs notes the limits without a reset time that hold as a wait begins. Each counts once, however many waits it spans.
func (t *pendingTurn) countBackOffs(limits map[*candidate]run.KnownLimit) {
	for agent, limit := range limits {
		if limit.Guessed && !slices.ContainsFunc(t.backOffs[agent], limit.Until.Equal) {
			t.backOffs[agent] = append(t.backOffs[agent], limit.Until)
		}
	}
}

// firstToReset returns the agent whose limit ends first, among those for which a wait can help, or nil.
func (t *pendingTurn) firstToReset(limits map[*candidate]run.KnownLimit) (first *candidate) {
	for _, agent := range t.choice.candidates {
		limit, limited := limits[agent]
		if !limited || limit.NoCredit || limit.Guessed && len(t.backOffs[agent]) >= len(backOffs) {
			continue
		}
		if first == nil || limit.Until.Before(limits[first].Until) {
			first = agent
		}
	}
	return first
}

func (t *pendingTurn) maxWait() time.Duration {
	if t.agent.MaxWait != nil {
		return *t.agent.MaxWait
	}
	return defaultMaxWait
}

// giveUp says why each agent cannot take the turn. Its kind is RateLimited if any of them is limited.
func (t *pendingTurn) giveUp(limits map[*candidate]run.KnownLimit, now time.Time, ending string) error {
	if t.choice.waited > 0 || len(t.choice.candidates) > 1 {
		// A resume may keep this attempt's records. It is to ask the agents again, with all of max_wait.
		t.choice.waited = 0
		t.recordChoice(nil, time.Time{})
	}
	var reasons []string
	for _, agent := range t.choice.candidates {
		switch limit := limits[agent]; {
		case agent.unavailable != nil:
			reasons = append(reasons, agent.unavailable.Error())
		case limit.Guessed:
			reasons = append(reasons, limit.Message)
		default:
			reasons = append(reasons, limit.Message+" (until "+run.TimeOfDay(limit.Until, now)+")")
		}
	}
	kind := domain.RateLimited
	if len(limits) == 0 {
		kind = domain.KindOf(t.choice.candidates[0].unavailable)
	}
	return domain.Errorf(kind, "%s%s", strings.Join(reasons, "; "), ending)
}
